#include "tracking/checks/in_flight.hpp"

#include <algorithm>
#include <mutex>

namespace zeleak::tracking {

InFlightCommands::Entry& InFlightCommands::entry_for(Name object) {
  if (!spare_) return entries_[object];
  if (const auto known = entries_.find(object); known != entries_.end()) return known->second;
  spare_.key() = object;
  spare_.mapped() = {};
  return entries_.insert(std::move(spare_)).position->second;
}

bool InFlightCommands::is_pending(Id id) {
  const Node* command = node(id);
  return command != nullptr && !command->is_complete && !command->is_withdrawn;
}

void InFlightCommands::complete(Id id, bool with_earlier) {
  for (to_complete_.assign(1, {id, with_earlier}); !to_complete_.empty();) {
    auto [next, all] = to_complete_.back();
    to_complete_.pop_back();
    Node* command = node(next);
    if (command == nullptr) continue;
    all = all || command->follows_all;
    if (command->is_complete && (command->are_earlier_complete || !all)) continue;
    command->is_complete = true;
    command->are_earlier_complete = all;
    to_complete_.emplace_back(all ? command->previous : command->barrier, all);
    for (const Id earlier : command->after) to_complete_.emplace_back(earlier, false);
  }
}

// It takes the place of one that is over, or else of the oldest.
void InFlightCommands::add_user(Name object, Id id) {
  Entry& entry = entry_for(object);
  *std::ranges::min_element(entry.users, {}, [&](Id user) { return is_pending(user) ? user : 0; }) = id;
  if (entry.is_shared_memory) complete(id, false);
}

void InFlightCommands::share(Entry& event) {
  event.is_shared_event = true;
  complete(event.last, false);
  has_begun_.store(true, std::memory_order_relaxed);  // so that its release is seen
}

bool InFlightCommands::share_event(Name event) {
  const std::lock_guard lock(lock_);
  Entry& entry = entry_for(event);
  const bool is_new = !entry.is_shared_event;
  share(entry);
  return is_new;
}

void InFlightCommands::share_memory(Name memory) {
  const std::lock_guard lock(lock_);
  Entry& entry = entry_for(memory);
  entry.is_shared_memory = true;
  for (const Id user : entry.users) complete(user, false);
}

void InFlightCommands::begin_capture(Name stream) {
  const std::lock_guard lock(lock_);
  ++open_captures_;
  entry_for(stream).captured_in = round_of_captures_;
}

void InFlightCommands::end_capture() {
  const std::lock_guard lock(lock_);
  if (open_captures_ != 0 && --open_captures_ == 0) ++round_of_captures_;
}

bool InFlightCommands::capture(Entry& stream, const Submission& command) {
  const auto is_captured = [&](Name event) { return entry_for(event).captured_in == round_of_captures_; };
  if (stream.captured_in != round_of_captures_ && std::ranges::none_of(command.waits, is_captured)) return false;
  stream.captured_in = round_of_captures_;
  // The graph waits for these, and signals that, whenever it runs.
  for (const Name event : command.waits) share(entry_for(event));
  if (command.signal != Name::none) {
    share(entry_for(command.signal));
    entry_for(command.signal).captured_in = round_of_captures_;
  }
  return true;
}

void InFlightCommands::open(Name stream, bool in_order) {
  const std::lock_guard lock(lock_);
  entry_for(stream) = {.is_stream = true, .in_order = in_order};
}

InFlightCommands::Id InFlightCommands::submit(Name stream, const Submission& command) {
  const std::lock_guard lock(lock_);
  const auto found = entries_.find(stream);
  if (found == entries_.end() || !found->second.is_stream) {
    for (const Name signal : command.waits) {
      if (const auto known = entries_.find(signal); known != entries_.end()) complete(known->second.last, false);
    }
    return 0;
  }
  Entry& queue = found->second;
  if (open_captures_ != 0 && capture(queue, command)) return 0;
  has_begun_.store(true, std::memory_order_relaxed);
  if (nodes_.size() < kHistory) nodes_.emplace_back();
  const Id id = ++latest_;
  if (id > kHistory) forgotten_ = std::max(forgotten_, id - kHistory);

  Node& made = *node(id);
  made.after.clear();
  made = {stream, queue.last,    queue.barrier,        queue.in_order || command.is_barrier, false, false,
          false,  command.stack, std::move(made.after)};
  queue.last = id;
  if (command.is_barrier) queue.barrier = id;
  for (const Name signal : command.waits) {
    Entry& event = entry_for(signal);
    made.after.push_back(event.last);
    if (event.waiters.size() == event.waiters.capacity()) {
      std::erase_if(event.waiters, [&](Id waiter) { return !is_pending(waiter); });
    }
    // Room for as many again, so that the next pruning is as far off as this one was long.
    if (2 * event.waiters.size() > event.waiters.capacity()) event.waiters.reserve(2 * event.waiters.size());
    event.waiters.push_back(id);
  }
  if (command.signal != Name::none) {
    // An event can be signalled many times, and a wait may mean any of them.
    Entry& event = entry_for(command.signal);
    if (event.last != 0) made.after.push_back(event.last);
    event.last = id;
    for (const Id waiter : event.waiters) {
      if (is_pending(waiter)) node(waiter)->after.push_back(id);
    }
    event.waiters.clear();
    if (event.is_shared_event) complete(id, false);
  }
  for (const Name object : command.names) add_user(object, id);
  return id;
}

void InFlightCommands::withdraw(Name stream, Id first, Id last) {
  const std::lock_guard lock(lock_);
  for (Id id = std::max(first, forgotten_ + 1); id <= last; ++id) {
    if (node(id)->stream == stream) node(id)->is_withdrawn = true;
  }
}

void InFlightCommands::waited_for(Id command) {
  const std::lock_guard lock(lock_);
  complete(command, false);
}

void InFlightCommands::waited_for_stream(Name stream) {
  const std::lock_guard lock(lock_);
  if (const auto found = entries_.find(stream); found != entries_.end()) complete(found->second.last, true);
}

void InFlightCommands::waited_for_signal(Name signal) {
  const std::lock_guard lock(lock_);
  const auto found = entries_.find(signal);
  if (found != entries_.end() &&
      (found->second.last != 0 || found->second.is_signalled_by_host || found->second.is_shared_event)) {
    return complete(found->second.last, false);
  }
  forgotten_ = latest_;
}

void InFlightCommands::waited_for_all() {
  const std::lock_guard lock(lock_);
  forgotten_ = latest_;
}

void InFlightCommands::signalled_by_host(Name signal) {
  const std::lock_guard lock(lock_);
  entry_for(signal).is_signalled_by_host = true;
  has_begun_.store(true, std::memory_order_relaxed);  // so that its release is seen
}

std::optional<ledger::Ref> InFlightCommands::release(Name object, bool waits) {
  const std::lock_guard lock(lock_);
  const auto found = entries_.find(object);
  if (found == entries_.end()) return std::nullopt;
  spare_ = entries_.extract(found);
  const Entry& entry = spare_.mapped();
  Id pending = entry.is_stream && is_pending(entry.last) ? entry.last : 0;
  for (const Id user : entry.users) {
    if (waits) complete(user, false);
    if (is_pending(user)) pending = std::max(pending, user);
  }
  // Nothing can wait for a stream that has gone, and drivers finish its work as it goes.
  if (entry.is_stream) complete(entry.last, true);
  return pending == 0 || waits || has_given_up_ ? std::nullopt : std::optional(node(pending)->stack);
}

}  // namespace zeleak::tracking
