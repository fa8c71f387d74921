#include "tracking/checks/command_order.hpp"

#include <algorithm>

namespace zeleak::tracking {

CommandOrder::Node& CommandOrder::next_node() {
  if (nodes_.size() < kHistory) nodes_.emplace_back();
  if (++latest_ > kHistory) forgotten_ = std::max(forgotten_, latest_ - kHistory);
  return *node(latest_);
}

CommandOrder::Entry* CommandOrder::find(Name object) {
  const auto known = entries_.find(object);
  return known != entries_.end() ? &known->second : nullptr;
}

CommandOrder::Entry& CommandOrder::entry_for(Name object) {
  if (Entry* known = find(object)) return *known;
  census_.add(object);
  if (!spare_) return entries_[object];
  spare_.key() = object;
  spare_.mapped() = {};
  return entries_.insert(std::move(spare_)).position->second;
}

bool CommandOrder::is_pending(Id id) {
  const Node* command = node(id);
  return command != nullptr && !command->is_complete && !command->is_withdrawn;
}

void CommandOrder::complete(Id id, bool with_earlier) {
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
void CommandOrder::add_user(Entry& object, Id id) {
  *std::ranges::min_element(object.users, {}, [&](Id user) { return is_pending(user) ? user : 0; }) = id;
  if (object.is_shared_memory) complete(id, false);
}

void CommandOrder::share(Entry& event) {
  event.is_shared_event = true;
  complete(event.last, false);
}

bool CommandOrder::share_event(Name event) {
  Entry& entry = entry_for(event);
  const bool is_new = !entry.is_shared_event;
  share(entry);
  return is_new;
}

void CommandOrder::share_memory(Name memory) {
  entry_for(memory).is_shared_memory = true;
  waited_for_users(memory);
}

void CommandOrder::begin_capture(Name stream) {
  ++open_captures_;
  entry_for(stream).captured_in = round_of_captures_;
}

void CommandOrder::end_capture() {
  if (open_captures_ != 0 && --open_captures_ == 0) ++round_of_captures_;
}

bool CommandOrder::capture(Entry& stream, const Submission& command) {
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

bool CommandOrder::is_open(Name stream) const {
  const auto known = entries_.find(stream);
  return known != entries_.end() && known->second.is_stream;
}

void CommandOrder::open(Name stream, bool in_order) {
  entry_for(stream) = {.is_stream = true, .in_order = in_order};
  ++open_streams_;
}

CommandOrder::Ordinal CommandOrder::submit(Name stream, const Submission& command) {
  Entry& queue = entry_for(stream);
  if (open_captures_ != 0 && capture(queue, command)) return 0;

  Node& made = next_node();
  const Id id = latest_;
  made.after.clear();
  made = {.ordinal = ++queue.submitted,
          .previous = queue.last,
          .barrier = queue.barrier,
          .follows_all = queue.in_order || command.is_barrier,
          .stack = command.stack,
          .after = std::move(made.after)};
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
  for (const Name object : command.names) add_user(entry_for(object), id);
  if (command.is_awaited) complete(id, false);
  return queue.submitted;
}

void CommandOrder::withdraw(Name stream, Ordinal first, Ordinal last) {
  const Entry* queue = find(stream);
  if (queue == nullptr) return;
  for (Node* each = node(queue->last); each != nullptr && each->ordinal >= first; each = node(each->previous)) {
    if (each->ordinal <= last) each->is_withdrawn = true;
  }
}

void CommandOrder::waited_for_stream(Name stream) {
  if (const Entry* queue = find(stream)) complete(queue->last, true);
}

bool CommandOrder::waited_for_signal(Name signal) {
  const Entry* event = find(signal);
  if (event == nullptr) return false;
  complete(event->last, false);
  return event->last != 0 || event->is_signalled_by_host || event->is_shared_event;
}

void CommandOrder::waited_for_users(Name object) {
  const Entry* entry = find(object);
  if (entry == nullptr) return;
  for (const Id user : entry->users) complete(user, false);
}

std::optional<ledger::Ref> CommandOrder::pending_user(Name object) {
  const Entry* entry = find(object);
  if (entry == nullptr) return std::nullopt;
  Id pending = entry->is_stream && is_pending(entry->last) ? entry->last : 0;
  for (const Id user : entry->users) {
    if (is_pending(user)) pending = std::max(pending, user);
  }
  return pending == 0 ? std::nullopt : std::optional(node(pending)->stack);
}

void CommandOrder::forget(Name object) {
  const auto found = entries_.find(object);
  if (found == entries_.end()) return;
  spare_ = entries_.extract(found);
  census_.remove(object);
  if (!spare_.mapped().is_stream) return;
  --open_streams_;
  // Nothing can wait for a stream that has gone, and drivers finish its work as it goes.
  complete(spare_.mapped().last, true);
}

void CommandOrder::absorb(CommandOrder& other) {
  // Commands that are over would only push ours out of the history.
  while (other.forgotten_ < other.latest_ && other.node(other.forgotten_ + 1)->is_complete) ++other.forgotten_;
  const Id start = latest_;
  const auto renumbered = [&](Id id) {
    return id > other.forgotten_ ? id - other.forgotten_ + start : std::min(id, kLongAgo);
  };
  for (Id id = other.forgotten_ + 1; id <= other.latest_; ++id) {
    Node& moved = next_node() = std::move(*other.node(id));
    moved.previous = renumbered(moved.previous);
    moved.barrier = renumbered(moved.barrier);
    for (Id& earlier : moved.after) earlier = renumbered(earlier);
  }
  // Only one of the two can have an object as a stream or as a signal, but both may have commands that name it.
  for (const auto& [name, theirs] : std::exchange(other.entries_, {})) {
    Entry& ours = entry_for(name);
    other.census_.remove(name);
    for (const Id user : theirs.users) {
      if (is_pending(renumbered(user))) add_user(ours, renumbered(user));
    }
    for (const Id waiter : theirs.waiters) ours.waiters.push_back(renumbered(waiter));
    ours.last = std::max(ours.last, renumbered(theirs.last));
    ours.barrier = std::max(ours.barrier, renumbered(theirs.barrier));
    ours.submitted += theirs.submitted;
    for (const auto flag :
         {&Entry::is_stream, &Entry::in_order, &Entry::is_signalled_by_host, &Entry::is_shared_event}) {
      ours.*flag = ours.*flag || theirs.*flag;
    }
  }
  open_streams_ += std::exchange(other.open_streams_, 0);
  other.forgotten_ = other.latest_;
}

}  // namespace zeleak::tracking
