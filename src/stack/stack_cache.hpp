// Recognises a stack that this thread has had before, at one load and compare for each frame.
//
// A walk is a function of the words that it reads. So if the same words hold the same values again, the frames are
// the same. The words are compared in the order of the walk and only up to the first that differs, so each is one
// that a full walk would read now: the cache touches no memory that libgcc would not, on any kind of stack.
// Walks that start alike share their reads, and branch where a word differs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "linker/loaded_objects.hpp"
#include "stack/unwind.hpp"

namespace zeleak::stack {

// Belongs to one thread.
class StackCache {
 public:
  using Id = std::uint32_t;
  using Interner = std::function<Id(std::span<const std::uintptr_t> frames)>;

  // When either is reached the cache starts afresh, which holds it under 3 MiB.
  static constexpr std::size_t kMaxReads = std::size_t{1} << 16;
  static constexpr std::size_t kMaxPaths = std::size_t{1} << 13;

  StackCache(std::size_t depth, Interner intern) : depth_(depth), intern_(std::move(intern)) {}

  // What `intern` said of these frames. The depth must not be 0.
  Id capture(CallFrame origin);

  [[nodiscard]] std::size_t depth() const { return depth_; }

  [[nodiscard]] std::size_t reads_held() const { return checks_.size(); }

 private:
  // A path is a run of checks: the value that led to it, the rest of the walk, and one that always fails.
  // Where a check fails, the first other value met there is a link away, and any more are found by hashing.
  struct Check {
    Read read;
    std::uint32_t other = kNoOther;  // the first check of a path, or one of the marks below
    Id id = 0;                       // at the end of a path; before that, how many reads its walk has made before it
  };
  static constexpr std::uint32_t kNoOther = UINT32_MAX - 2;
  static constexpr std::uint32_t kHashed = UINT32_MAX - 1;
  static constexpr std::uint32_t kEnd = UINT32_MAX;

  // Leads from the origin's address, or from the index of a failed check, by the value that was there. Indexes are
  // smaller than any address.
  struct Branch {
    std::uintptr_t from = kVacant;
    std::uintptr_t value = 0;
    std::uint32_t first = 0;
  };
  static constexpr std::uintptr_t kVacant = UINTPTR_MAX;

  static const Check* first_to_fail(const Check* check);
  Id learn(CallFrame origin, Branch branch, std::size_t reads_before);
  void add(const Branch& branch);
  Branch& place_of(std::uintptr_t from, std::uintptr_t value);
  void clear();

  std::size_t depth_;
  linker::UnloadWatch unloads_;
  std::vector<Branch> branches_ = std::vector<Branch>(1);  // open addressing, at most half full
  std::size_t mask_ = 0;
  std::vector<Check> checks_;
  std::size_t path_count_ = 0;
  Interner intern_;
  RuleCache rules_;
  Walk walk_;
};

}  // namespace zeleak::stack
