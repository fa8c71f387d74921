#include "stack/stack_cache.hpp"

#include <algorithm>

#include "os/hash.hpp"

namespace zeleak::stack {
namespace {

constexpr std::uintptr_t kZero = 0;
constexpr Read kAlwaysFails{&kZero, 1};

}  // namespace

[[gnu::always_inline]] inline const StackCache::Check* StackCache::first_to_fail(const Check* check) {
  // Unrolled with fixed offsets, a check is two loads, a compare and a jump.
  constexpr int kAtOnce = 8;
  for (;; check += kAtOnce) {
#pragma GCC unroll 8
    for (int i = 0; i < kAtOnce; ++i) {
      if (__builtin_expect(stack_word(check[i].read.address) != check[i].read.value, 0)) {
        asm("" : "+r"(check));  // or the compiler works out each address beforehand
        return check + i;
      }
    }
  }
}

inline StackCache::Branch& StackCache::place_of(std::uintptr_t from, std::uintptr_t value) {
  for (std::size_t i = ((value ^ (from << 20)) * os::kGoldenRatio) >> 48;; ++i) {
    Branch& branch = branches_[i & mask_];
    if (((branch.from ^ from) | (branch.value ^ value)) == 0 || branch.from == kVacant) return branch;
  }
}

StackCache::Id StackCache::capture(CallFrame origin) {
  if (unloads_.saw_unload()) [[unlikely]] {
    clear();
  }
  auto from = reinterpret_cast<std::uintptr_t>(origin.return_slot);
  std::uintptr_t value = stack_word(origin.return_slot);
  for (;;) {
    const Branch& branch = place_of(from, value);
    if (branch.from == kVacant) [[unlikely]] {
      return learn(origin, {from, value}, from < checks_.size() ? checks_[from].id : 0);
    }
    const Check* check = first_to_fail(&checks_[branch.first]);
    while (check->other < kNoOther) check = first_to_fail(&checks_[check->other]);
    if (check->other == kEnd) return check->id;
    from = static_cast<std::uintptr_t>(check - checks_.data());
    value = stack_word(check->read.address);
  }
}

[[gnu::noinline]] StackCache::Id StackCache::learn(CallFrame origin, Branch branch, std::size_t reads_before) {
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
  for (std::size_t i = reads_before; i < walk_.reads.size(); ++i) {
    checks_.push_back({walk_.reads[i], kNoOther, static_cast<Id>(i)});
  }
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
  while (std::max<std::size_t>(2 * path_count_, 64) > branches_.size()) {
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
