// The event pools whose IPC handles the program has got.
#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "ledger/format.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

class SharedPools {
 public:
  // Says whether it is new.
  bool add(ledger::Link pool) {
    const std::lock_guard lock(lock_);
    has_any_.store(true, std::memory_order_relaxed);
    return std::exchange(versions_[pool.record], pool.version) != pool.version;
  }

  bool contains(ledger::Link pool) {
    if (!has_any_.load(std::memory_order_relaxed)) return false;
    const std::lock_guard lock(lock_);
    const auto known = versions_.find(pool.record);
    return known != versions_.end() && known->second == pool.version;
  }

 private:
  std::atomic<bool> has_any_ = false;  // relaxed order does: others can wait only once the program has told them
  os::SpinLock lock_;
  std::unordered_map<ledger::Ref, std::uint32_t> versions_;  // records are reused, which bounds it
};

}  // namespace zeleak::tracking
