// Keeps the tallies of memory by site, and the exact peak of what the process has from the driver on each device.
//
// Threads share no total. Each uses an account, whose credit is what it has freed since the peak, so that the peak is
// always what is live plus all credit. Only an allocation that its own credit does not cover looks at the others.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "ledger/write/journal.hpp"
#include "os/hash.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

class Peaks {
 public:
  Peaks(ledger::Region& region, ledger::Journal& journal) : region_(region), journal_(journal) {}

  // For a thread, which keeps it.
  std::uint8_t open_account();

  // Memory is added after the driver has given it, and removed before the driver takes it back, so a peak is never
  // higher than the true one. Returns the tally that has it.
  ledger::Ref add(std::uint8_t account, const ledger::MemorySite& site, std::uint32_t watch, std::uint64_t bytes);
  void remove(ledger::Ref tally, std::uint64_t bytes);
  // Undoes `remove`.
  void put_back(ledger::Ref tally, std::uint64_t bytes);
  // The memory has turned out to be the reserve of the pool with this name. Returns its new tally.
  ledger::Ref make_reserve(ledger::Ref tally, std::uint64_t bytes, ledger::Ref pool);

  // Copies of the tallies that have changed since the last call, at one instant. Each comes with its address.
  std::vector<std::pair<const ledger::Tally*, ledger::Tally>> take_changes();

  // A watch is a number under which the program's own memory is also summed, over all devices. Reserves are left out.
  // Only the highest number is kept up.
  std::uint64_t peak_of_watch(std::uint32_t watch);
  // What each site held at that peak, largest first.
  std::vector<ledger::MemoryUse> sites_of_watch(std::uint32_t watch);
  // For memory that has no tally, by its record.
  void watch_untallied(ledger::Ref record, std::uint32_t watch, const ledger::MemorySite& site, std::uint64_t bytes);
  void unwatch(ledger::Ref record);
  // From now on, physical memory is taken to be a reserve.
  void note_mapped_pool() { has_mapped_pool_.store(true, std::memory_order_relaxed); }

 private:
  static constexpr std::size_t kAccounts = 16;
  static constexpr std::size_t kDevices = ledger::kNoDevice + 1;

  using Key = std::pair<ledger::MemorySite, std::uint32_t>;
  struct Hash {
    std::size_t operator()(const Key& key) const noexcept {
      const ledger::MemorySite& site = key.first;
      return site.stack +
             (site.pool + (site.reserve_of + key.second * os::kGoldenRatio) * os::kGoldenRatio) * os::kGoldenRatio;
    }
  };
  struct alignas(64) Account {
    os::SpinLock lock;  // guards its credit and its tallies. Taken after a shard's lock, and in order of the accounts.
    ledger::Ref latest = 0;
    std::unordered_map<Key, ledger::Ref, Hash> tallies;
    std::vector<ledger::Tally*> changed;  // those with `is_listed`. It has room for all, so a release never allocates.
    std::array<std::uint64_t, kDevices> credit{};
  };
  class AllAccounts;

  ledger::Ref tally_for(std::uint8_t account, const ledger::MemorySite& site, std::uint32_t watch);
  void change(ledger::Tally& tally, std::int64_t count, std::uint64_t bytes);
  bool add_on_credit(ledger::Tally& tally, std::uint64_t bytes);
  void add_beyond_credit(ledger::Tally& tally, std::uint64_t bytes);
  void change_watch(std::uint32_t watch, const ledger::MemorySite& site, std::int64_t count, std::uint64_t bytes);
  void add_to_watch(const ledger::MemorySite& site, std::int64_t count, std::uint64_t bytes);
  void commit_watch();

  ledger::Region& region_;
  ledger::Journal& journal_;
  std::array<std::uint64_t, kDevices>& peaks_ = region_.header().peaks;  // written with all accounts locked
  std::size_t opened_ = 0;                                               // guarded by the first account's lock
  // A peak lasts until the next release on its device, so that it has the blocks for which its memory was taken.
  // Relaxed order does: a block that races with that release may be on either side of it.
  std::array<std::atomic<bool>, kDevices> is_at_peak_{};
  std::atomic<bool> has_mapped_pool_ = false;
  std::array<Account, kAccounts> accounts_;

  os::SpinLock watch_lock_;  // taken last
  struct Watch {
    std::uint32_t number = 0;
    std::int64_t bytes = 0;
    std::int64_t physical_bytes = 0;
    std::int64_t peak = 0;
    std::unordered_map<ledger::Ref, std::pair<ledger::MemorySite, std::uint64_t>> untallied;
    std::map<ledger::MemorySite, ledger::Tally> sites;  // each saves its value as those of the ledger do
  } watch_;
};

}  // namespace zeleak::tracking
