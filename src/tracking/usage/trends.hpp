// Follows how much each site holds, by the clock of the program's own calls. analysis/growth.hpp judges it.
//
// A trend keeps only the extremes of each window. So a thread counts its share of a site by itself, and takes the
// common lock only when that share leaves the range which it has already shown in the current window.
#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ledger/write/journal.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

class Trends {
 public:
  // A site gets a trend once it has reached a new height this many times.
  static constexpr unsigned kHeightsBeforeTrend = 4;

  Trends(ledger::Region& region, ledger::Journal& journal) : region_(region), journal_(journal) {}

  // Blocks are carved from it.
  void note_reserve(const ledger::Object& object);

 private:
  friend class ThreadTrends;

  struct Key {
    ledger::Ref stack = 0;
    ledger::Ref pool = 0;
    Kind kind{};

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const noexcept { return key.stack + (std::size_t{key.pool} << 32); }
  };
  // Signed, since one thread may release what another has made.
  struct Amount {
    std::int64_t count = 0;
    std::int64_t bytes = 0;
  };
  struct SiteTotal {
    std::vector<Amount*> shares;  // each is written by its thread alone, and with no lock
    Amount rest;                  // of threads that have ended, or have only released
    ledger::Quantity highest;
    unsigned heights = 0;
    ledger::Trend* trend = nullptr;
  };

  [[nodiscard]] Key key_of(const ledger::Object& object) const;
  // Enters what the site holds after this create, with the lock held. Returns the progress until which no other amount
  // between those already entered would change its trend.
  std::uint64_t enter(SiteTotal& site, const Key& key, const ledger::Object& object);

  ledger::Region& region_;
  ledger::Journal& journal_;
  os::SpinLock lock_;                        // guards what follows. Taken before the journal's lock.
  ledger::Calls clock_;                      // the calls that the threads have handed in
  std::atomic<std::uint64_t> progress_ = 0;  // the clock's. It is read without the lock, and orders nothing.
  std::unordered_map<Key, SiteTotal, Hash> sites_;
};

class ThreadTrends {
 public:
  // It counts on from what `calls` has.
  ThreadTrends(Trends& all, ledger::Calls& calls) : all_(all), calls_(calls), handed_in_(calls) {}

  void note_created(const ledger::Object& object) noexcept;
  // These do not allocate.
  void note_released(const ledger::Object& object);
  void note_command() { count(calls_.commands); }
  // Before it is destroyed, if the other threads go on.
  void end_thread();

 private:
  using Amount = Trends::Amount;
  struct Share {
    Trends::SiteTotal* site = nullptr;
    Amount now;
    // The range that it has shown, and the progress at which that lapses.
    Amount lowest;
    Amount highest;
    std::uint64_t shown_until = 0;
  };
  using Shares = std::unordered_map<Trends::Key, Share, Trends::Hash>;

  Share* share_of(const Trends::Key& key);
  Share& add_share(const Trends::Key& key);
  void count(std::uint64_t& calls);
  void hand_in_calls();

  Trends& all_;
  ledger::Calls& calls_;
  ledger::Calls handed_in_;
  std::uint64_t calls_to_keep_ = 0;  // before they are handed in
  Shares shares_;
  Shares::value_type* latest_ = nullptr;
};

}  // namespace zeleak::tracking
