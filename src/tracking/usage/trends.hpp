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

    // Relaxed order does: the program orders a release after its create, and calls that race may count in either order.
    [[gnu::always_inline]] void add(std::int64_t more, std::int64_t more_bytes) {
      ledger::shared(count).store(count + more, std::memory_order_relaxed);
      if (more_bytes != 0) ledger::shared(bytes).store(bytes + more_bytes, std::memory_order_relaxed);
    }
  };
  struct SiteTotal {
    std::vector<Amount*> shares;  // each is written by its thread alone, and with no lock
    Amount rest;                  // of threads that have ended, or have only released
    ledger::Quantity highest;
    unsigned heights = 0;
    ledger::Trend* trend = nullptr;
  };

  [[nodiscard, gnu::always_inline]] Key key_of(const ledger::Object& object) const {
    const ledger::Ref pool =
        object.kind == Kind::pool_block ? region_.at<ledger::Record>(object.parent.record).object.name : 0;
    return {object.stack, pool, object.kind};
  }
  [[gnu::always_inline]] static std::int64_t bytes_of(const ledger::Object& object) {
    return static_cast<std::int64_t>(memory_of(object.kind, object.bytes));
  }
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

  // How many of SYCL's events and kernels there are is the runtime's choice, and may depend on timing.
  [[gnu::always_inline]] static bool is_programs_call(const ledger::Object& object) {
    return !object.by_runtime && object.kind != Kind::sycl_event && !has(object.kind, trait::is_cached_code);
  }
  [[gnu::always_inline]] Share* share_of(Trends::Key key) {
    return latest_ != nullptr && latest_->first == key ? &latest_->second : find_share(key);
  }
  [[gnu::always_inline]] void count(std::uint64_t& calls) {
    ++calls;
    if (calls_to_keep_-- == 0) [[unlikely]] {
      lock_and_hand_in_calls();
    }
  }

  Share* find_share(Trends::Key key);
  Share* add_share(Trends::Key key) noexcept;  // null, and a gap, if there is no memory
  void show(Share& share, const ledger::Object& object) noexcept;
  void take_from_rest(Trends::Key key, std::int64_t bytes);
  void lock_and_hand_in_calls() noexcept;
  void hand_in_calls();

  Trends& all_;
  ledger::Calls& calls_;
  ledger::Calls handed_in_;
  std::uint64_t calls_to_keep_ = 0;  // before they are handed in
  Shares shares_;
  Shares::value_type* latest_ = nullptr;
};

// These are on the path of every create and release, and are here so that they are inlined there.

[[gnu::always_inline]] inline void ThreadTrends::note_created(const ledger::Object& object) noexcept {
  if (is_programs_call(object)) count(calls_.creates);
  const Trends::Key key = all_.key_of(object);
  Share* share = share_of(key);
  if (share == nullptr) share = add_share(key);
  if (share == nullptr) return;
  share->now.add(1, Trends::bytes_of(object));
  if (object.by_runtime || has(object.kind, trait::is_cached_code)) return;

  const auto is_in_order = [](Amount low, Amount high) { return low.count <= high.count && low.bytes <= high.bytes; };
  const std::uint64_t progress =
      all_.progress_.load(std::memory_order_relaxed) + (calls_.progress() - handed_in_.progress());
  if (progress < share->shown_until && is_in_order(share->lowest, share->now) &&
      is_in_order(share->now, share->highest)) {
    return;
  }
  show(*share, ledger::Object(object));  // a copy, so that the original can stay in registers
}

[[gnu::always_inline]] inline void ThreadTrends::note_released(const ledger::Object& object) {
  if (is_programs_call(object)) count(calls_.releases);
  const Trends::Key key = all_.key_of(object);
  Share* share = share_of(key);
  share != nullptr ? share->now.add(-1, -Trends::bytes_of(object)) : take_from_rest(key, Trends::bytes_of(object));
}

}  // namespace zeleak::tracking
