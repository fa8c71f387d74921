// The IPC handles of memory that the program has got and not put back.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>

#include "ledger/format.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

class Exports {
 public:
  void note_got(const void* handle, std::uint64_t start) {
    const std::lock_guard lock(mutex_);
    handles_.emplace(start, copy_of(handle));
    starts_[copy_of(handle)] = start;
    has_any_.store(true, std::memory_order_relaxed);
  }

  void note_put(const void* handle) {
    const std::lock_guard lock(mutex_);
    const auto known = starts_.find(copy_of(handle));
    if (known == starts_.end()) return;
    auto [one, end] = handles_.equal_range(known->second);
    while (one != end && one->second != known->first) ++one;
    if (one != end) one = handles_.erase(one);
    while (one != end && one->second != known->first) ++one;
    if (one == end) starts_.erase(known);
  }

  // Adds the memory to `sum` if a handle of it is out.
  void note_freed(std::uint64_t start, std::uint64_t bytes, ledger::Quantity& sum) {
    if (!has_any_.load(std::memory_order_relaxed)) return;
    const std::lock_guard lock(mutex_);
    for (auto [one, end] = handles_.equal_range(start); one != end; ++one) starts_.erase(one->second);
    if (handles_.erase(start) != 0) sum = {sum.count + 1, sum.bytes + bytes};
  }

 private:
  using Handle = std::array<char, 64>;
  static Handle copy_of(const void* handle) {
    Handle copy;
    std::memcpy(copy.data(), handle, copy.size());
    return copy;
  }

  std::atomic<bool> has_any_ = false;  // relaxed order does: the program orders a free after the export
  os::Mutex mutex_;
  std::multimap<std::uint64_t, Handle> handles_;  // by the start of their allocation, once for each time they were got
  std::map<Handle, std::uint64_t> starts_;
};

}  // namespace zeleak::tracking
