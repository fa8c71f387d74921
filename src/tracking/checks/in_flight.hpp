// The commands that the program has submitted and not yet waited for, for all threads.
//
// Streams that have no event in common cannot order each other's commands. So each stream starts in a lane of its own,
// which is a CommandOrder with a lock, and two lanes become one when a command of one has an event of the other. A call
// locks only the lanes that the census gives for its objects.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <utility>

#include "os/locks.hpp"
#include "tracking/checks/census.hpp"
#include "tracking/checks/command_order.hpp"

namespace zeleak::tracking {

class InFlightCommands {
 public:
  using Ordinal = CommandOrder::Ordinal;

  void open(Name stream, bool in_order);
  // 0 if the stream is not open. What such a command waits for counts as complete.
  Ordinal submit(Name stream, const Submission& command);
  // The driver has refused these commands of the stream.
  void withdraw(Name stream, Ordinal first, Ordinal last);

  void waited_for_stream(Name stream);
  // An event or fence that no known command signals may stand for any work.
  void waited_for_signal(Name signal);
  void waited_for_all();
  void signalled_by_host(Name signal);

  // Forgets the object. Returns the stack of a command that names it and is not complete; with `waits`, completes all
  // such.
  std::optional<ledger::Ref> release(Name object, bool waits);
  // Forgets the object unless such a command names it, and says whether it did.
  bool release_if_idle(Name object) noexcept;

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
  // False only if `release` would have nothing to do for the object. It takes no lock.
  [[nodiscard]] bool may_know(Name object) const { return census_.lanes_of(object) != 0; }

 private:
  struct alignas(64) Lane {
    os::SpinLock lock;
    CommandOrder order;
  };
  class Locked;

  template <std::size_t... kNumber>
  std::array<Lane, kLanes> make_lanes(std::index_sequence<kNumber...> /*numbers*/) {
    return {Lane{{}, CommandOrder({census_, kNumber})}...};
  }
  void begin();
  template <class Change>
  void change_event(Name event, Change change);
  // These need all lanes locked.
  CommandOrder& emptiest();
  CommandOrder& join_for_ever();

  std::atomic<bool> has_begun_ = false;
  std::atomic<bool> has_given_up_ = false;
  bool is_one_lane_ = false;  // since something that concerns all streams. It is guarded by all locks.
  alignas(64) Census census_;
  std::array<Lane, kLanes> lanes_ = make_lanes(std::make_index_sequence<kLanes>());
};

}  // namespace zeleak::tracking
