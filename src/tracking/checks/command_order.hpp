// The recent commands of some streams, what each is ordered after, and what it names. A stream is a queue or an
// immediate list. It has no lock of its own.
//
// It knows nothing of time. A wait completes a command and all that it was ordered after. Wherever order is in doubt it
// is assumed, and the oldest commands count as complete, so that a mistake here can only hide an error.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ledger/format.hpp"
#include "tracking/checks/census.hpp"
#include "tracking/core/command.hpp"

namespace zeleak::tracking {

struct Submission {
  bool is_barrier = false;
  bool is_awaited = false;  // by the call that submits it
  std::span<const Name> waits;
  Name signal = Name::none;
  std::span<const Name> names;  // the objects that must outlive it
  ledger::Ref stack = 0;
};

class CommandOrder {
 public:
  // How many commands are remembered.
  static constexpr std::size_t kHistory = std::size_t{1} << 14;
  using Ordinal = std::uint64_t;  // of a command in its stream, from 1

  explicit CommandOrder(Census::Share census) : census_(std::move(census)) {}

  [[nodiscard]] bool knows(Name object) const { return entries_.contains(object); }
  [[nodiscard]] bool is_open(Name stream) const;
  [[nodiscard]] std::size_t open_streams() const { return open_streams_; }
  [[nodiscard]] std::size_t size() const { return entries_.size() + (latest_ - forgotten_); }
  LaneSet claim(Name event) { return census_.claim(event); }

  void open(Name stream, bool in_order);
  // The stream must be open. 0 if the command goes into a graph.
  Ordinal submit(Name stream, const Submission& command);
  void withdraw(Name stream, Ordinal first, Ordinal last);

  void waited_for_stream(Name stream);
  // Says whether it knows what that event or fence stands for.
  bool waited_for_signal(Name signal);
  void waited_for_all() { forgotten_ = latest_; }
  void waited_for_users(Name object);
  void signalled_by_host(Name signal) { entry_for(signal).is_signalled_by_host = true; }

  // The stack of the latest command that names the object and is not complete.
  std::optional<ledger::Ref> pending_user(Name object);
  void forget(Name object);

  bool share_event(Name event);  // says whether that is new
  void share_memory(Name memory);
  void begin_capture(Name stream);
  void end_capture();

  // Takes over all that the other knows, and leaves it empty.
  void absorb(CommandOrder& other);

 private:
  using Id = std::uint64_t;  // 0 is no command
  static constexpr Id kLongAgo = 1;

  struct Node {
    Ordinal ordinal = 0;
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
    Ordinal submitted = 0;
    bool is_stream = false;
    bool in_order = false;
    bool is_signalled_by_host = false;
    bool is_shared_event = false;
    bool is_shared_memory = false;
    std::uint32_t captured_in = 0;  // the round of captures
    std::vector<Id> waiters;        // whose signal may be yet to be submitted
  };
  using Entries = std::unordered_map<Name, Entry>;

  // Null if it is too old to be known.
  Node* node(Id id) { return id > forgotten_ ? &nodes_[(id - kLongAgo - 1) % kHistory] : nullptr; }
  Node& next_node();
  Entry* find(Name object);
  Entry& entry_for(Name object);
  bool is_pending(Id id);
  void complete(Id id, bool with_earlier);
  void add_user(Entry& object, Id id);
  void share(Entry& event);
  // Says whether the command goes into a graph.
  bool capture(Entry& stream, const Submission& command);

  Census::Share census_;
  Id latest_ = kLongAgo;
  Id forgotten_ = kLongAgo;  // this one and all before it count as complete
  std::size_t open_streams_ = 0;
  std::uint32_t open_captures_ = 0;
  std::uint32_t round_of_captures_ = 1;
  std::vector<Node> nodes_;
  Entries entries_;
  Entries::node_type spare_;  // saves most events a malloc and a free
  std::vector<std::pair<Id, bool>> to_complete_;
};

}  // namespace zeleak::tracking
