#include "tracking/core/ranges.hpp"

namespace zeleak::tracking {

void Ranges::added(std::uint64_t start, std::uint64_t bytes) {
  if (!wanted_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  bytes_by_start_[start] = bytes;
}

void Ranges::removed(std::uint64_t start) {
  if (!wanted_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  bytes_by_start_.erase(start);
}

void Ranges::build() {
  if (built_) return;
  const std::lock_guard lock(build_mutex_);
  if (built_) return;
  wanted_.store(true, std::memory_order_relaxed);
  objects_.for_each_unreleased(family_, [this](const ledger::Object& object, ledger::State state) {
    if (state == ledger::State::live) added(object.value, object.bytes);
  });
  built_ = true;
}

std::optional<std::uint64_t> Ranges::around(std::uint64_t start, std::uint64_t bytes) {
  build();
  const std::lock_guard lock(mutex_);
  const auto after = bytes_by_start_.upper_bound(start);
  if (after == bytes_by_start_.begin()) return std::nullopt;
  const auto [base, size] = *std::prev(after);
  return start - base < size && bytes <= size - (start - base) ? std::optional(base) : std::nullopt;
}

std::vector<std::uint64_t> Ranges::within(std::uint64_t start, std::uint64_t bytes) {
  build();
  const std::lock_guard lock(mutex_);
  std::vector<std::uint64_t> starts;
  for (auto it = bytes_by_start_.lower_bound(start); it != bytes_by_start_.end() && it->first - start < bytes; ++it) {
    if (it->second <= bytes - (it->first - start)) starts.push_back(it->first);
  }
  return starts;
}

}  // namespace zeleak::tracking
