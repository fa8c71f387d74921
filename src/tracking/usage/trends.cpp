#include "tracking/usage/trends.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

namespace zeleak::tracking {
namespace {

using ledger::Quantity;
using ledger::Trend;

void merge_into(Trend::Window& window, const Trend::Window& later) {
  if (window.floor.count == 0) window = later;
  if (later.floor.count == 0) return;
  window.floor = {std::min(window.floor.count, later.floor.count), std::min(window.floor.bytes, later.floor.bytes)};
}

void widen(Trend& trend) {
  const std::uint64_t width = std::exchange(trend.width, 0);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  for (std::size_t i = 1; i < trend.windows.size(); ++i) {
    merge_into(trend.windows[i / 2], std::exchange(trend.windows[i], {}));
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  trend.width = 2 * width;
}

void add_point(Trend& trend, const ledger::Calls& calls, Quantity now) {
  if (trend.width == 0) trend.windows.front() = {calls, now};
  trend.width = std::max<std::uint64_t>(trend.width, 1);
  const std::uint64_t age = calls.progress() - trend.windows.front().calls.progress();
  while (age / trend.width >= trend.windows.size()) widen(trend);
  merge_into(trend.windows[age / trend.width], {calls, now});
  trend.latest = calls;
  for (const auto measure : {&Quantity::count, &Quantity::bytes}) {
    if (now.*measure <= trend.highest.*measure) continue;
    trend.highest.*measure = now.*measure;
    trend.highest_at.*measure = calls.progress();
  }
}

std::int64_t read(std::int64_t& others) { return ledger::shared(others).load(std::memory_order_relaxed); }

}  // namespace

std::uint64_t Trends::enter(SiteTotal& site, const Key& key, const ledger::Object& object) {
  Amount sum = site.rest;
  for (Amount* share : site.shares) sum = {sum.count + read(share->count), sum.bytes + read(share->bytes)};
  // The shares are not read at one instant, but the new object is live.
  const Quantity now{static_cast<std::uint64_t>(std::max<std::int64_t>(sum.count, 1)),
                     static_cast<std::uint64_t>(std::max(sum.bytes, bytes_of(object)))};
  if (site.trend == nullptr) {
    if (now.count > site.highest.count || now.bytes > site.highest.bytes) ++site.heights;
    site.highest = {std::max(site.highest.count, now.count), std::max(site.highest.bytes, now.bytes)};
    if (site.heights < kHeightsBeforeTrend) return std::bit_ceil(clock_.progress() + 1);
    site.trend = &journal_.new_trend(
        {.stack = object.stack, .pool = key.pool, .function = object.function, .kind = object.kind});
  }
  Trend& trend = *site.trend;
  add_point(trend, clock_, now);
  // A trend tells whether its latest create was its highest, so the next one counts in any case.
  if (trend.highest_at.count == clock_.progress() || trend.highest_at.bytes == clock_.progress()) return 0;
  const std::uint64_t age = clock_.progress() - trend.windows.front().calls.progress();
  return clock_.progress() + trend.width - age % trend.width;
}

void Trends::note_reserve(const ledger::Object& object) {
  const Key key = key_of(object);
  const std::lock_guard lock(lock_);
  const auto site = sites_.find(key);
  if (site != sites_.end() && site->second.trend != nullptr) site->second.trend->site.is_reserve = 1;
}

ThreadTrends::Share* ThreadTrends::find_share(Trends::Key key) {
  const auto known = shares_.find(key);
  if (known == shares_.end()) return nullptr;
  latest_ = &*known;
  return &known->second;
}

ThreadTrends::Share* ThreadTrends::add_share(Trends::Key key) noexcept try {
  const std::lock_guard lock(all_.lock_);
  Trends::SiteTotal& site = all_.sites_[key];
  Share& share = shares_[key];
  share.site = &site;
  site.shares.push_back(&share.now);
  return &share;
} catch (const std::exception& error) {
  all_.journal_.note_gap(error);
  return nullptr;
}

// With the lock held. A thread keeps back a thousandth of the run at most, so a short run has an exact clock.
void ThreadTrends::hand_in_calls() {
  constexpr std::uint64_t kMostKept = 256;
  for (const auto sort : {&ledger::Calls::creates, &ledger::Calls::commands, &ledger::Calls::releases}) {
    all_.clock_.*sort += calls_.*sort - std::exchange(handed_in_.*sort, calls_.*sort);
  }
  all_.progress_.store(all_.clock_.progress(), std::memory_order_relaxed);
  calls_to_keep_ = std::min(all_.clock_.progress() / 1024, kMostKept);
}

void ThreadTrends::lock_and_hand_in_calls() noexcept {
  const std::lock_guard lock(all_.lock_);
  hand_in_calls();
}

void ThreadTrends::show(Share& share, const ledger::Object& object) noexcept try {
  const Amount now = share.now;
  const std::lock_guard lock(all_.lock_);
  hand_in_calls();
  const std::uint64_t until = all_.enter(*share.site, all_.key_of(object), object);
  if (std::exchange(share.shown_until, until) != until) share.lowest = share.highest = now;
  share.lowest = {std::min(share.lowest.count, now.count), std::min(share.lowest.bytes, now.bytes)};
  share.highest = {std::max(share.highest.count, now.count), std::max(share.highest.bytes, now.bytes)};
} catch (const std::exception& error) {
  all_.journal_.note_gap(error);
}

void ThreadTrends::take_from_rest(Trends::Key key, std::int64_t bytes) {
  const std::lock_guard lock(all_.lock_);
  if (const auto site = all_.sites_.find(key); site != all_.sites_.end()) site->second.rest.add(-1, -bytes);
}

void ThreadTrends::end_thread() {
  const std::lock_guard lock(all_.lock_);
  hand_in_calls();
  for (auto& [key, share] : shares_) {
    share.site->rest.add(share.now.count, share.now.bytes);
    std::erase(share.site->shares, &share.now);
  }
}

}  // namespace zeleak::tracking
