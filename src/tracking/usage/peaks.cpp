#include "tracking/usage/peaks.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <span>
#include <utility>

namespace zeleak::tracking {
namespace {

using ledger::Tally;

bool is_drivers(const Tally& tally) { return layer_of(tally.site.kind) == Layer::level_zero; }
bool is_physical(Kind kind) { return kind == Kind::physical_memory || kind == Kind::sycl_physical_memory; }

}  // namespace

class Peaks::AllAccounts {
 public:
  explicit AllAccounts(Peaks& peaks) {
    peaks.accounts_.front().lock.lock();
    accounts = std::span(peaks.accounts_).first(std::clamp<std::size_t>(peaks.opened_, 1, kAccounts));
    for (Account& account : accounts.subspan(1)) account.lock.lock();
  }
  AllAccounts(const AllAccounts&) = delete;
  AllAccounts& operator=(const AllAccounts&) = delete;
  ~AllAccounts() {
    for (Account& account : accounts) account.lock.unlock();
  }

  std::span<Account> accounts;
};

std::uint8_t Peaks::open_account() {
  const std::lock_guard lock(accounts_.front().lock);
  return static_cast<std::uint8_t>(opened_++ % kAccounts);
}

inline ledger::Ref Peaks::tally_for(std::uint8_t account, const ledger::MemorySite& site, std::uint32_t watch) {
  ledger::Ref& latest = accounts_[account].latest;
  const auto is_it = [&](const Tally& tally) { return tally.site == site && tally.watch == watch; };
  if (latest != 0 && is_it(region_.at<Tally>(latest))) return latest;
  ledger::Ref& known = accounts_[account].tallies[{site, watch}];
  if (known == 0) {
    accounts_[account].changed.reserve(std::bit_ceil(accounts_[account].tallies.size()));
    known = journal_.new_tally({.site = site, .watch = watch & ledger::kMarkMask, .account = account & 15U});
  }
  return latest = known;
}

// The fences hold the compiler to the order that a reader relies on, and x86-64 keeps stores in order.
inline void Peaks::change(Tally& tally, std::int64_t count, std::uint64_t bytes) {
  const std::uint64_t peak = peaks_[tally.site.device];
  const bool is_part_of_peak = is_at_peak_[tally.site.device].load(std::memory_order_relaxed);
  if (tally.saved_for != peak && !is_part_of_peak) {
    tally.saved = tally.now;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    tally.saved_for = peak;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  if (tally.is_listed == 0) [[unlikely]] {
    tally.is_listed = 1;
    accounts_[tally.account].changed.push_back(&tally);
  }
  tally.now.count += static_cast<std::uint64_t>(count);
  tally.now.bytes += static_cast<std::uint64_t>(count) * bytes;
}

inline bool Peaks::add_on_credit(Tally& tally, std::uint64_t bytes) {
  std::uint64_t& credit = accounts_[tally.account].credit[tally.site.device];
  if (is_drivers(tally) && credit < bytes) return false;
  if (is_drivers(tally)) credit -= bytes;
  change(tally, 1, bytes);
  return true;
}

void Peaks::add_beyond_credit(Tally& tally, std::uint64_t bytes) {
  const std::uint8_t device = tally.site.device;
  const AllAccounts all(*this);
  std::uint64_t lacking = bytes;
  const auto borrow = [&](Account& account) {
    const std::uint64_t part = std::min(account.credit[device], lacking);
    account.credit[device] -= part;
    lacking -= part;
  };
  borrow(accounts_[tally.account]);
  std::ranges::for_each(all.accounts, borrow);
  is_at_peak_[device].store(false, std::memory_order_relaxed);  // a kill in between leaves the old peak whole
  change(tally, 1, bytes);
  if (lacking == 0) return;
  ledger::shared(peaks_[device]).store(peaks_[device] + lacking, std::memory_order_release);
  is_at_peak_[device].store(true, std::memory_order_relaxed);
}

ledger::Ref Peaks::add(std::uint8_t account, const ledger::MemorySite& site, std::uint32_t watch, std::uint64_t bytes) {
  if (site.role == ledger::MemoryRole::runtime || site.role == ledger::MemoryRole::slab) watch = 0;
  std::unique_lock lock(accounts_[account].lock);
  const ledger::Ref ref = tally_for(account, site, watch);
  auto& tally = region_.at<Tally>(ref);
  const bool is_added = add_on_credit(tally, bytes);
  lock.unlock();
  if (!is_added) add_beyond_credit(tally, bytes);
  if (watch != 0) change_watch(watch, site, 1, bytes);
  return ref;
}

void Peaks::put_back(ledger::Ref tally, std::uint64_t bytes) {
  const Tally& old = region_.at<Tally>(tally);
  add(old.account, old.site, old.watch, bytes);
}

void Peaks::remove(ledger::Ref ref, std::uint64_t bytes) {
  auto& tally = region_.at<Tally>(ref);
  Account& account = accounts_[tally.account];
  const std::lock_guard lock(account.lock);
  std::atomic<bool>& is_at_peak = is_at_peak_[tally.site.device];
  if (is_at_peak.load(std::memory_order_relaxed) && tally.site.role != ledger::MemoryRole::unplaced) {
    is_at_peak.store(false, std::memory_order_relaxed);
  }
  change(tally, -1, bytes);
  if (is_drivers(tally)) account.credit[tally.site.device] += bytes;
  if (tally.watch != 0) change_watch(tally.watch, tally.site, -1, bytes);
}

ledger::Ref Peaks::make_reserve(ledger::Ref ref, std::uint64_t bytes, ledger::Ref pool) {
  auto& old = region_.at<Tally>(ref);
  ledger::MemorySite site = old.site;
  site.reserve_of = pool;
  site.is_reserve = 1;
  const AllAccounts all(*this);  // so that the peak cannot end between the two changes
  const ledger::Ref moved = tally_for(old.account, site, 0);
  change(old, -1, bytes);
  change(region_.at<Tally>(moved), 1, bytes);
  const std::lock_guard lock(watch_lock_);
  if (old.watch != 0 && old.watch == watch_.number) add_to_watch(old.site, -1, bytes);
  return moved;
}

std::vector<std::pair<const Tally*, Tally>> Peaks::take_changes() {
  std::vector<std::pair<const Tally*, Tally>> changes;
  const AllAccounts all(*this);
  for (Account& account : all.accounts) {
    for (; !account.changed.empty(); account.changed.pop_back()) {
      Tally* tally = account.changed.back();
      changes.emplace_back(tally, *tally);
      tally->is_listed = 0;
    }
  }
  return changes;
}

// Only before a release and at the end, because new memory may yet turn out to be a reserve.
void Peaks::commit_watch() {
  const std::int64_t physical = has_mapped_pool_.load(std::memory_order_relaxed) ? 0 : watch_.physical_bytes;
  watch_.peak = std::max(watch_.peak, watch_.bytes + physical);
}

void Peaks::add_to_watch(const ledger::MemorySite& site, std::int64_t count, std::uint64_t bytes) {
  Tally& tally = watch_.sites[site];
  const auto peak = static_cast<std::uint64_t>(watch_.peak);
  if (std::exchange(tally.saved_for, peak) != peak) tally.saved = tally.now;
  tally.now.count += static_cast<std::uint64_t>(count);
  tally.now.bytes += static_cast<std::uint64_t>(count) * bytes;
  (is_physical(site.kind) ? watch_.physical_bytes : watch_.bytes) += count * static_cast<std::int64_t>(bytes);
}

void Peaks::change_watch(std::uint32_t watch, const ledger::MemorySite& site, std::int64_t count, std::uint64_t bytes) {
  const std::lock_guard lock(watch_lock_);
  if (watch > watch_.number) watch_ = {watch};
  if (watch != watch_.number) return;
  if (count < 0) commit_watch();
  add_to_watch(site, count, bytes);
}

void Peaks::watch_untallied(ledger::Ref record, std::uint32_t watch, const ledger::MemorySite& site,
                            std::uint64_t bytes) {
  change_watch(watch, site, 1, bytes);
  const std::lock_guard lock(watch_lock_);
  if (watch == watch_.number) watch_.untallied[record] = {site, bytes};
}

void Peaks::unwatch(ledger::Ref record) {
  std::unique_lock lock(watch_lock_);
  const auto known = watch_.untallied.extract(record);
  const std::uint32_t watch = watch_.number;
  lock.unlock();
  if (known) change_watch(watch, known.mapped().first, -1, known.mapped().second);
}

std::uint64_t Peaks::peak_of_watch(std::uint32_t watch) {
  const std::lock_guard lock(watch_lock_);
  commit_watch();
  return watch == watch_.number ? static_cast<std::uint64_t>(watch_.peak) : 0;
}

std::vector<ledger::MemoryUse> Peaks::sites_of_watch(std::uint32_t watch) {
  const std::lock_guard lock(watch_lock_);
  commit_watch();
  std::vector<ledger::MemoryUse> uses;
  for (const auto& [site, tally] : watch_.sites) {
    if (watch != watch_.number || (is_physical(site.kind) && has_mapped_pool_.load(std::memory_order_relaxed))) {
      continue;
    }
    uses.push_back({.site = site, .amount = tally.at(static_cast<std::uint64_t>(watch_.peak))});
  }
  std::ranges::sort(uses, std::greater(), [](const ledger::MemoryUse& use) { return use.amount.bytes; });
  return uses;
}

}  // namespace zeleak::tracking
