#include "tracking/checks/in_flight.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace zeleak::tracking {

// Holds the locks of some lanes. They are always taken in the order of their numbers.
class InFlightCommands::Locked {
 public:
  // All of them.
  explicit Locked(InFlightCommands& all) : all_(all) { widen(std::numeric_limits<LaneSet>::max()); }
  // All that know the object, though it may move to another lane until they are locked.
  Locked(InFlightCommands& all, Name object) : all_(all) {
    while (widen(all.census_.lanes_of(object))) {
    }
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { unlock(); }

  // Says whether any lane is new. If so, all were unlocked for a moment.
  bool widen(LaneSet more) {
    if ((more & ~held_) == 0) return false;
    unlock();
    held_ |= more;
    for_lanes([](Lane& lane) { lane.lock.lock(); });
    return true;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for_lanes([&](Lane& lane) { visit(lane.order); });
  }

 private:
  template <class Visit>
  void for_lanes(Visit visit) const {
    for (unsigned rest = held_; rest != 0; rest &= rest - 1) {
      visit(all_.lanes_[static_cast<std::size_t>(std::countr_zero(rest))]);
    }
  }
  void unlock() const {
    for_lanes([](Lane& lane) { lane.lock.unlock(); });
  }

  InFlightCommands& all_;
  LaneSet held_ = 0;
};

// It is written only once, since every thread reads it.
void InFlightCommands::begin() {
  if (!has_begun()) has_begun_.store(true, std::memory_order_relaxed);
}

CommandOrder& InFlightCommands::emptiest() {
  const auto streams_of = [](const Lane& lane) { return lane.order.open_streams(); };
  return (is_one_lane_ ? lanes_.begin() : std::ranges::min_element(lanes_, {}, streams_of))->order;
}

CommandOrder& InFlightCommands::join_for_ever() {
  is_one_lane_ = true;
  for (Lane& other : std::span(lanes_).subspan(1)) lanes_.front().order.absorb(other.order);
  return lanes_.front().order;
}

// An event that no lane knows yet may go into any.
template <class Change>
void InFlightCommands::change_event(Name event, Change change) {
  begin();  // so that its release is seen
  const auto change_known = [&](const Locked& locked) {
    bool is_known = false;
    locked.for_each([&](CommandOrder& order) {
      if (!order.knows(event)) return;
      is_known = true;
      change(order);
    });
    return is_known;
  };
  if (change_known(Locked(*this, event))) return;
  const Locked all(*this);
  if (!change_known(all)) change(emptiest());
}

void InFlightCommands::open(Name stream, bool in_order) {
  const Locked all(*this);
  all.for_each([&](CommandOrder& order) { order.forget(stream); });
  emptiest().open(stream, in_order);
}

InFlightCommands::Ordinal InFlightCommands::submit(Name stream, const Submission& command) {
  const auto for_events = [&](auto visit) {
    for (const Name event : command.waits) visit(event);
    if (command.signal != Name::none) visit(command.signal);
  };
  Locked locked(*this, stream);
  CommandOrder* home = nullptr;
  for (bool is_settled = false; !is_settled;) {
    home = nullptr;
    locked.for_each([&](CommandOrder& order) {
      if (order.is_open(stream)) home = &order;
    });
    LaneSet needed = census_.lanes_of(stream);
    for_events([&](Name event) { needed |= home != nullptr ? home->claim(event) : census_.lanes_of(event); });
    is_settled = !locked.widen(needed);
  }
  if (home == nullptr) {
    for (const Name event : command.waits) {
      locked.for_each([&](CommandOrder& order) { order.waited_for_signal(event); });
    }
    return 0;
  }
  locked.for_each([&](CommandOrder& order) {
    bool has_common_event = false;
    if (&order != home) for_events([&](Name event) { has_common_event = has_common_event || order.knows(event); });
    if (!has_common_event) return;
    CommandOrder* smaller = home->size() < order.size() ? std::exchange(home, &order) : &order;
    home->absorb(*smaller);
  });
  begin();
  return home->submit(stream, command);
}

void InFlightCommands::withdraw(Name stream, Ordinal first, Ordinal last) {
  Locked(*this, stream).for_each([&](CommandOrder& order) { order.withdraw(stream, first, last); });
}

void InFlightCommands::waited_for_stream(Name stream) {
  Locked(*this, stream).for_each([&](CommandOrder& order) { order.waited_for_stream(stream); });
}

void InFlightCommands::waited_for_signal(Name signal) {
  bool is_known = false;
  Locked(*this, signal).for_each([&](CommandOrder& order) { is_known = order.waited_for_signal(signal) || is_known; });
  if (!is_known) waited_for_all();
}

void InFlightCommands::waited_for_all() {
  Locked(*this).for_each([](CommandOrder& order) { order.waited_for_all(); });
}

void InFlightCommands::signalled_by_host(Name signal) {
  change_event(signal, [&](CommandOrder& order) { order.signalled_by_host(signal); });
}

std::optional<ledger::Ref> InFlightCommands::release(Name object, bool waits) {
  std::optional<ledger::Ref> pending;
  Locked(*this, object).for_each([&](CommandOrder& order) {
    if (waits) order.waited_for_users(object);
    if (!pending) pending = order.pending_user(object);
    order.forget(object);
  });
  return waits || has_given_up_ ? std::nullopt : pending;
}

bool InFlightCommands::release_if_idle(Name object) noexcept try {
  const Locked locked(*this, object);
  bool is_idle = true;
  locked.for_each([&](CommandOrder& order) { is_idle = is_idle && !order.pending_user(object); });
  if (is_idle) locked.for_each([&](CommandOrder& order) { order.forget(object); });
  return is_idle;
} catch (const std::exception&) {
  return false;  // the slow path notes the gap
}

bool InFlightCommands::share_event(Name event) {
  bool is_new = false;
  change_event(event, [&](CommandOrder& order) { is_new = order.share_event(event) || is_new; });
  return is_new;
}

void InFlightCommands::share_memory(Name memory) {
  const Locked all(*this);
  join_for_ever().share_memory(memory);
}

void InFlightCommands::begin_capture(Name stream) {
  const Locked all(*this);
  join_for_ever().begin_capture(stream);
  begin();  // so that the release of its events is seen
}

void InFlightCommands::end_capture() {
  Locked(*this).for_each([](CommandOrder& order) { order.end_capture(); });
}

}  // namespace zeleak::tracking
