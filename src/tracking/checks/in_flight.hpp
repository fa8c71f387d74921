// The commands that the program has submitted and not yet waited for, and what they name.
//
// It knows nothing of time. A wait completes a command and all that it was ordered after. Wherever order is in doubt it
// is assumed, and the oldest commands count as complete, so that a mistake here can only hide an error.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "api/kinds.hpp"
#include "ledger/format.hpp"
#include "os/locks.hpp"
#include "tracking/core/command.hpp"

namespace zeleak::tracking {

class InFlightCommands {
 public:
  // How many commands are remembered.
  static constexpr std::size_t kHistory = std::size_t{1} << 14;
  using Id = std::uint64_t;  // from 1

  struct Submission {
    bool is_barrier = false;
    std::span<const Name> waits;
    Name signal = Name::none;
    std::span<const Name> names;  // the objects that must outlive it
    ledger::Ref stack = 0;
  };

  // A stream is a queue or an immediate list.
  void open(Name stream, bool in_order);
  // 0 if the stream is not open. What such a command waits for counts as complete.
  Id submit(Name stream, const Submission& command);
  // The driver has refused these commands of the stream.
  void withdraw(Name stream, Id first, Id last);

  void waited_for(Id command);
  void waited_for_stream(Name stream);
  // An event or fence that no known command signals may stand for any work.
  void waited_for_signal(Name signal);
  void waited_for_all();
  void signalled_by_host(Name signal);

  // Forgets the object. Returns the stack of a command that names it and is not complete; with `waits`, completes all
  // such.
  std::optional<ledger::Ref> release(Name object, bool waits);

  // Others may wait for this event unseen, or watch this memory. So a command that signals the event or names the
  // memory counts as complete at once, with all that it was ordered after.
  bool share_event(Name event);  // says whether that is new
  void share_memory(Name memory);
  // The stream's commands go into a graph and do not run. So do those of a stream that waits for one of them, until
  // all captures have ended.
  void begin_capture(Name stream);
  void end_capture();

  // From now on nothing is in flight.
  void give_up() { has_given_up_ = true; }
  // False until the first command. Relaxed order does: the program itself orders a submission against a release.
  [[nodiscard]] bool has_begun() const { return has_begun_.load(std::memory_order_relaxed); }

 private:
  struct Node {
    Name stream = Name::none;
    Id previous = 0;  // in its stream
    Id barrier = 0;   // the latest before it in its stream
    bool follows_all = false;
    bool is_complete = false;
    bool are_earlier_complete = false;
    bool is_withdrawn = false;
    ledger::Ref stack = 0;
    std::vector<Id> after;
  };

  // All that is known about one object, whichever of these it is.
  struct Entry {
    std::array<Id, 4> users{};
    Id last = 0;  // of a stream, its latest command; of an event or fence, the latest that signals it
    Id barrier = 0;
    bool is_stream = false;
    bool in_order = false;
    bool is_signalled_by_host = false;
    bool is_shared_event = false;
    bool is_shared_memory = false;
    std::uint32_t captured_in = 0;  // the round of captures
    std::vector<Id> waiters;        // whose signal may be yet to be submitted
  };

  // Null if it is too old to be known.
  Node* node(Id id) { return id > forgotten_ ? &nodes_[(id - 1) % kHistory] : nullptr; }
  bool is_pending(Id id);
  void complete(Id id, bool with_earlier);
  void add_user(Name object, Id id);
  void share(Entry& event);
  // Says whether the command goes into a graph.
  bool capture(Entry& stream, const Submission& command);

  os::SpinLock lock_;
  std::atomic<bool> has_begun_ = false;
  std::atomic<bool> has_given_up_ = false;
  Id latest_ = 0;
  Id forgotten_ = 0;  // this one and all before it count as complete
  std::uint32_t open_captures_ = 0;
  std::uint32_t round_of_captures_ = 1;
  std::vector<Node> nodes_;
  std::unordered_map<Name, Entry> entries_;
  std::unordered_map<Name, Entry>::node_type spare_;  // saves most events a malloc and a free
  std::vector<std::pair<Id, bool>> to_complete_;

  Entry& entry_for(Name object);
};

}  // namespace zeleak::tracking
