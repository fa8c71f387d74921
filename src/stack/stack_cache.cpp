#include "stack/stack_cache.hpp"

#include <algorithm>

#include "os/hash.hpp"

namespace zeleak::stack {
namespace {

constexpr std::uintptr_t kZero = 0;
constexpr Read kAlwaysFails{&kZero, 1};

}  // namespace

inline StackCache::Branch& StackCache::place_of(std::uintptr_t from, std::uintptr_t value) {
  for (std::size_t i = ((value ^ (from << 20)) * os::kGoldenRatio) >> 48;; ++i) {
    Branch& branch = branches_[i & mask_];
    if ((branch.from == from && branch.value == value) || branch.from == kVacant) return branch;
  }
}

StackCache::Id StackCache::capture(Origin origin) {
  if (unloads_.saw_unload()) [[unlikely]] {
    clear();
  }
  auto from = reinterpret_cast<std::uintptr_t>(origin.return_slot);
  std::uintptr_t value = stack_word(origin.return_slot);
  for (std::size_t matched = 0;;) {
    const Branch& branch = place_of(from, value);
    if (branch.from == kVacant) [[unlikely]] {
      return learn(origin, {from, value}, matched);
    }
    const Check* check = &checks_[branch.first];
    for (;; check = &checks_[check->other]) {
      const Check* const first = check;
#pragma GCC unroll 4  // the loop's own jump would cost as much as its check
      while (stack_word(check->read.address) == check->read.value) ++check;
      matched += static_cast<std::size_t>(check - first);
      if (check->other >= kNoOther) break;
    }
    if (check->other == kEnd) return check->id;
    from = static_cast<std::uintptr_t>(check - checks_.data());
    value = stack_word(check->read.address);
  }
}

[[gnu::noinline]] StackCache::Id StackCache::learn(Origin origin, Branch branch, std::size_t reads_before) {
  constexpr std::size_t kReadsPerFrame = 3;  // at most: rbp, a saved CFA and the return address
  const bool full =
      checks_.size() + depth_ * kReadsPerFrame > kMaxReads || std::max(path_count_, rules_.size()) >= kMaxPaths;
  if (unloads_.ask_linker() || full) {
    clear();
    branch = {reinterpret_cast<std::uintptr_t>(origin.return_slot), stack_word(origin.return_slot)};
    reads_before = 0;
  }
  if (!walk_by_rules(origin, depth_, rules_, walk_)) return intern_(walk_by_libgcc(origin, depth_));
  const Id id = intern_(walk_.frames);
  if (reads_before >= walk_.reads.size()) return id;

  branch.first = static_cast<std::uint32_t>(checks_.size());
  for (const Read& read : std::span(walk_.reads).subspan(reads_before)) checks_.push_back({read});
  checks_.push_back({kAlwaysFails, kEnd, id});
  checks_[branch.first].other = kHashed;
  ++path_count_;
  if (reads_before != 0 && checks_[branch.from].other == kNoOther) {
    checks_[branch.from].other = branch.first;
  } else {
    add(branch);
  }
  return id;
}

void StackCache::add(const Branch& branch) {
  while (2 * path_count_ > branches_.size()) {
    std::vector<Branch> old(2 * branches_.size());
    old.swap(branches_);
    mask_ = branches_.size() - 1;
    for (const Branch& moved : old) {
      if (moved.from != kVacant) place_of(moved.from, moved.value) = moved;
    }
  }
  place_of(branch.from, branch.value) = branch;
}

[[gnu::noinline]] void StackCache::clear() {
  std::ranges::fill(branches_, Branch{});
  path_count_ = 0;
  checks_.clear();
  rules_.clear();
}

}  // namespace zeleak::stack
