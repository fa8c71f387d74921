// What the checks of pointers must know of the simulator's, and the other way round, so that one mistake is one
// finding.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "ledger/format.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

class SimulatorFindings {
 public:
  // A copy or fill has been reported as it was given. The simulator will see the same when it runs.
  void note_reported(ledger::Ref stack, std::uint64_t allocation) {
    constexpr std::size_t kMost = 1 << 16;
    const std::lock_guard lock(mutex_);
    stacks_.insert(stack);
    if (allocations_.size() == kMost) allocations_.erase(allocations_.begin());
    allocations_.insert(allocation);
  }
  // A list is checked again where it is executed, so the stack alone does not tell.
  bool is_reported(ledger::Ref stack, std::uint64_t allocation) {
    const std::lock_guard lock(mutex_);
    return stacks_.contains(stack) || allocations_.contains(allocation);
  }

  void note_unchecked(std::string kernel) {
    const std::lock_guard lock(mutex_);
    unchecked_.insert(std::move(kernel));
  }
  bool is_unchecked(const std::string& kernel) {
    const std::lock_guard lock(mutex_);
    return unchecked_.contains(kernel);
  }

  // The count that a command of this SYCL queue goes under, as channel::Origin describes it.
  std::uint32_t count_barriers(std::uint64_t queue, bool is_barrier) {
    const std::lock_guard lock(mutex_);
    std::uint32_t& count = barriers_[queue];
    return is_barrier ? (count += 2) - 1 : count;
  }
  void forget_queue(std::uint64_t queue) {
    const std::lock_guard lock(mutex_);
    barriers_.erase(queue);
  }

 private:
  os::Mutex mutex_;
  std::set<ledger::Ref> stacks_;
  std::set<std::uint64_t> allocations_;
  std::set<std::string> unchecked_;
  std::map<std::uint64_t, std::uint32_t> barriers_;
};

}  // namespace zeleak::tracking
