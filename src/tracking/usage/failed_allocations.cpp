#include "tracking/usage/failed_allocations.hpp"

#include <algorithm>

namespace zeleak::tracking {

void FailedAllocations::note_failure(Pending& pending, const ledger::MemorySite& site, std::uint64_t bytes,
                                     std::string_view label) {
  constexpr std::size_t kMostPending = 64;
  const std::lock_guard lock(mutex_);
  ledger::FailedAllocation*& entry = entries_[site];
  if (entry == nullptr) entry = &journal_.new_failed_allocation(site);
  if (entry->failures == entry->made_good) {
    const auto holders = largest_.on(site.device, entry->holders.size());
    std::fill(std::ranges::copy(holders, entry->holders.begin()).out, entry->holders.end(), ledger::MemoryUse{});
    entry->bytes = bytes;
    entry->label[label.copy(entry->label.data(), entry->label.size() - 1)] = '\0';
  }
  if (pending.size() == kMostPending) pending.erase(pending.begin());
  pending.push_back({entry, bytes});
  ledger::shared(entry->failures).store(entry->failures + 1, std::memory_order_release);
}

void FailedAllocations::withdraw(Pending& pending, std::size_t first) {
  const std::lock_guard lock(mutex_);
  for (; pending.size() > first; pending.pop_back()) --pending.back().entry->failures;
}

void FailedAllocations::make_good(Pending& pending, std::size_t first) {
  const std::lock_guard lock(mutex_);
  for (; pending.size() > first; pending.pop_back()) ++pending.back().entry->made_good;
}

void FailedAllocations::note_success(Pending& pending, const ledger::Object& made) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pending, [&](const Failure& failure) {
    const ledger::MemorySite& site = failure.entry->site;
    const bool is_retry = has(site.kind, trait::has_bytes)
                              ? has(made.kind, trait::has_bytes) && made.device == site.device
                              : family_of(made.kind) == family_of(site.kind);
    if (is_retry && made.bytes >= failure.bytes) ++failure.entry->made_good;
    return is_retry;
  });
}

}  // namespace zeleak::tracking
