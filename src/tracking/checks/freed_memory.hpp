// The latest allocations to have been freed, by address. An entry may have been handed out again since.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "ledger/format.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

class FreedMemory {
 public:
  static constexpr std::size_t kHistory = 4096;

  struct Entry {
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;
    ledger::Ref created_stack = 0;
    ledger::Ref destroyed_stack = 0;
    Kind kind{};
    std::uint64_t number = 0;
  };

  void add(Entry entry) {
    const std::lock_guard lock(mutex_);
    auto first = by_start_.lower_bound(entry.start);
    if (first != by_start_.begin() && holds(std::prev(first)->second, entry.start)) --first;
    by_start_.erase(first, by_start_.lower_bound(entry.start + std::max<std::uint64_t>(entry.bytes, 1)));
    entry.number = ++added_;
    by_start_.emplace(entry.start, entry);
    any_.store(true, std::memory_order_relaxed);
    order_.push_back(entry.start);
    if (order_.size() <= kHistory) return;
    const auto oldest = by_start_.find(order_.front());
    if (oldest != by_start_.end() && oldest->second.number + kHistory == added_) by_start_.erase(oldest);
    order_.pop_front();
  }

  std::optional<Entry> around(std::uint64_t address) {
    if (!any_.load(std::memory_order_relaxed)) return std::nullopt;  // the program itself orders a free against a use
    const std::lock_guard lock(mutex_);
    const auto after = by_start_.upper_bound(address);
    if (after == by_start_.begin() || !holds(std::prev(after)->second, address)) return std::nullopt;
    return std::prev(after)->second;
  }

  void forget_all() {
    const std::lock_guard lock(mutex_);
    by_start_.clear();
  }

 private:
  static bool holds(const Entry& entry, std::uint64_t address) { return address - entry.start < entry.bytes; }

  os::Mutex mutex_;
  std::atomic<bool> any_ = false;
  std::map<std::uint64_t, Entry> by_start_;
  std::deque<std::uint64_t> order_;
  std::uint64_t added_ = 0;
};

}  // namespace zeleak::tracking
