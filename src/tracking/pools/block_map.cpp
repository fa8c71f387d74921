#include "tracking/pools/block_map.hpp"

#include <utility>

namespace zeleak::tracking {
namespace {

using Entry = Intervals::value_type;

// The last of those before `after`, if it holds the address.
const Entry* holder_before(const Intervals& intervals, Intervals::const_iterator after, std::uint64_t address) {
  if (after == intervals.begin()) return nullptr;
  const Entry& entry = *std::prev(after);
  return address - entry.first < std::max<std::uint64_t>(entry.second.bytes, 1) ? &entry : nullptr;
}

}  // namespace

const Entry* holder_of(const Intervals& intervals, std::uint64_t address) {
  return holder_before(intervals, intervals.upper_bound(address), address);
}

BlockMap::Added BlockMap::add(std::uint64_t block, std::uint64_t bytes) {
  const auto same = entries_.find(block);
  if (same == entries_.end() || same->second.link || same->second.bytes < bytes) return add_entry(block, bytes);
  same->second.bytes = bytes;
  return {same->second.link, {}};
}

[[gnu::noinline]] BlockMap::Added BlockMap::add_entry(std::uint64_t block, std::uint64_t bytes) {
  auto after = entries_.upper_bound(block);
  const auto is_covered = [&](Intervals::iterator next) {
    return next != entries_.end() && next->first - block < bytes;
  };
  while (is_covered(after) && !after->second.link) after = entries_.erase(after);
  const Entry* other = holder_before(entries_, after, block);
  if (other != nullptr && !other->second.link) {
    entries_.erase(std::prev(after));
    other = nullptr;
  }
  if (other == nullptr && is_covered(after)) other = &*after;
  // A block of no bytes overlaps nothing, and may share its address with the next.
  const bool overlaps = other != nullptr && bytes != 0 && other->second.bytes != 0;

  const bool begins_to_touch = other != nullptr && std::exchange(keeps_freed_, false);
  if (begins_to_touch || sweeper_.is_due(entries_)) {
    sweeper_.sweep(entries_, [](const Entry& entry) { return !entry.second.link; });
    after = entries_.upper_bound(block);
  }
  return {entries_.emplace_hint(after, block, Interval{bytes})->second.link,
          overlaps ? other->second.link : ledger::Link{}};
}

ledger::Link BlockMap::remove(std::uint64_t block) {
  const auto first = entries_.find(block);
  if (first == entries_.end()) return {};
  if (keeps_freed_) return std::exchange(first->second.link, {});
  return entries_.extract(std::prev(entries_.upper_bound(block))).mapped().link;
}

}  // namespace zeleak::tracking
