#include "stack/stack_cache.hpp"

#include <algorithm>

#include "os/hash.hpp"

namespace zeleak::stack {

inline StackCache::Path& StackCache::place_of(std::uintptr_t from, std::uintptr_t value) {
  for (std::size_t i = ((value ^ (from << 20)) * os::kGoldenRatio) >> 48;; ++i) {
    Path& path = paths_[i & mask_];
    if ((path.from == from && path.value == value) || path.from == kVacant) return path;
  }
}

StackCache::Id StackCache::capture(Origin origin) {
  if (unloads_.saw_unload()) [[unlikely]] {
    clear();
  }
  auto from = reinterpret_cast<std::uintptr_t>(origin.return_slot);
  std::uintptr_t value = stack_word(origin.return_slot);
  for (std::size_t matched = 0;;) {
    const Path& path = place_of(from, value);
    if (path.from == kVacant) [[unlikely]] {
      return learn(origin, {from, value}, matched);
    }
    const Read* const first = reads_.data() + path.first;
    const Read* const end = reads_.data() + path.end;
    const Read* const differing =
        std::find_if(first, end, [](const Read& read) { return stack_word(read.address) != read.value; });
    if (differing == end) return path.id;
    from = static_cast<std::uintptr_t>(differing - reads_.data());
    value = stack_word(differing->address);
    matched += static_cast<std::size_t>(differing - first) + 1;
  }
}

[[gnu::noinline]] StackCache::Id StackCache::learn(Origin origin, Path path, std::size_t reads_before) {
  constexpr std::size_t kReadsPerFrame = 3;  // at most: rbp, a saved CFA and the return address
  const bool full =
      reads_.size() + depth_ * kReadsPerFrame > kMaxReads || std::max(path_count_, rules_.size()) >= kMaxPaths;
  if (unloads_.ask_linker() || full) {
    clear();
    path = {reinterpret_cast<std::uintptr_t>(origin.return_slot), stack_word(origin.return_slot)};
    reads_before = 0;
  }
  if (!walk_by_rules(origin, depth_, rules_, walk_)) return intern_(walk_by_libgcc(origin, depth_));
  path.id = intern_(walk_.frames);
  if (reads_before > walk_.reads.size()) return path.id;

  if (2 * (path_count_ + 1) > paths_.size()) {
    std::vector<Path> old(2 * paths_.size());
    old.swap(paths_);
    mask_ = paths_.size() - 1;
    for (const Path& moved : old) {
      if (moved.from != kVacant) place_of(moved.from, moved.value) = moved;
    }
  }
  path.first = static_cast<std::uint32_t>(reads_.size());
  reads_.insert(reads_.end(), walk_.reads.begin() + static_cast<std::ptrdiff_t>(reads_before), walk_.reads.end());
  path.end = static_cast<std::uint32_t>(reads_.size());
  place_of(path.from, path.value) = path;
  ++path_count_;
  return path.id;
}

[[gnu::noinline]] void StackCache::clear() {
  std::ranges::fill(paths_, Path{});
  path_count_ = 0;
  reads_.clear();
  rules_.clear();
}

}  // namespace zeleak::stack
