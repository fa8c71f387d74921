#include "tracking/checks/command_lists.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace zeleak::tracking {
namespace {

bool has_no_event(const RecordedCommand& command) {
  return command.signal == Name::none && command.waits.empty() && !command.is_for_host;
}

// Of the pointers into one allocation the first stays, as that is the one that a finding describes.
void drop_repeats(RecordedCommand& command) {
  std::ranges::sort(command.names);
  command.names.erase(std::unique(command.names.begin(), command.names.end()), command.names.end());
  std::set<std::pair<ledger::Ref, std::uint32_t>> seen;
  std::erase_if(command.pointers, [&](const Pointer& pointer) {
    return pointer.may_be_unused ||
           !seen.emplace(pointer.allocation.link.record, pointer.allocation.link.version).second;
  });
}

void join(RecordedCommand& into, const RecordedCommand& later) {
  into.is_barrier = into.is_barrier || later.is_barrier;
  into.names.insert(into.names.end(), later.names.begin(), later.names.end());
  into.pointers.insert(into.pointers.end(), later.pointers.begin(), later.pointers.end());
}

}  // namespace

void CommandLists::forget(Name object) {
  Shard& shard = shard_of(object);
  const std::lock_guard lock(shard.mutex);
  shard.lists.erase(object);
  shard.arguments.erase(object);
}

void CommandLists::List::condense() {
  if (is_condensed) return;
  std::vector<RecordedCommand> fewer;
  for (auto next = commands.begin(); next != commands.end();) {
    const auto end = std::find_if_not(next, commands.end(), has_no_event);
    if (end == next) {
      fewer.push_back(*next++);
      continue;
    }
    // A later command follows the run up to its last barrier, and not what comes after that.
    const auto follows_all = [&](const RecordedCommand& command) { return in_order || command.is_barrier; };
    const auto barrier = std::find_if(std::make_reverse_iterator(end), std::make_reverse_iterator(next), follows_all);
    for (const auto part_end : {barrier.base(), end}) {
      if (next == part_end) continue;
      RecordedCommand& part = fewer.emplace_back();
      for (; next != part_end; ++next) join(part, *next);
      drop_repeats(part);
    }
  }
  commands = std::move(fewer);
  is_condensed = true;
}

}  // namespace zeleak::tracking
