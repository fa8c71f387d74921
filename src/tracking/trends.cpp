#include "tracking/trends.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

namespace zeleak::tracking {
namespace {

using ledger::Quantity;
using ledger::Trend;

// How many of SYCL's events and kernels there are is the runtime's choice, and may depend on timing.
bool is_programs_call(const ledger::Object& object) {
  return !object.by_runtime && object.kind != Kind::sycl_event && !has(object.kind, trait::is_cached_code);
}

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

}  // namespace

Trends::Key Trends::key_of(const ledger::Object& object) const {
  ledger::JoinedStack parts{.native = object.stack};
  if (object.stack != 0 && region_.at<ledger::Blob>(object.stack).size == sizeof parts) {
    std::memcpy(static_cast<void*>(&parts), &region_.at<ledger::Blob>(object.stack) + 1, sizeof parts);
  }
  const ledger::Ref pool =
      object.kind == Kind::pool_block ? region_.at<ledger::Record>(object.parent.record).object.name : 0;
  return {parts.native, parts.python, pool, object.kind};
}

void Trends::note_created(const ledger::Object& object) {
  const Key key = key_of(object);
  const std::lock_guard lock(lock_);
  if (is_programs_call(object)) ++calls_.creates;
  Site& site = sites_[key];
  site.now = {site.now.count + 1, site.now.bytes + memory_of(object.kind, object.bytes)};
  if (object.by_runtime || has(object.kind, trait::is_cached_code)) return;
  if (site.trend == nullptr) {
    if (site.now.count > site.highest.count || site.now.bytes > site.highest.bytes) ++site.heights;
    site.highest = {std::max(site.highest.count, site.now.count), std::max(site.highest.bytes, site.now.bytes)};
    if (site.heights < kHeightsBeforeTrend || trends_ == kMostTrends) return;
    site.trend = &journal_.new_trend(
        {.stack = object.stack, .pool = key.pool, .function = object.function, .kind = object.kind});
    ++trends_;
  }
  add_point(*site.trend, calls_, site.now);
}

void Trends::note_released(const ledger::Object& object) {
  const Key key = key_of(object);
  const std::lock_guard lock(lock_);
  if (is_programs_call(object)) ++calls_.releases;
  const auto site = sites_.find(key);
  if (site == sites_.end() || site->second.now.count == 0) return;
  site->second.now.count -= 1;
  site->second.now.bytes -= memory_of(object.kind, object.bytes);
}

void Trends::note_reserve(const ledger::Object& object) {
  const Key key = key_of(object);
  const std::lock_guard lock(lock_);
  const auto site = sites_.find(key);
  if (site != sites_.end() && site->second.trend != nullptr) site->second.trend->site.is_reserve = 1;
}

void Trends::note_command() {
  const std::lock_guard lock(lock_);
  ++calls_.commands;
}

}  // namespace zeleak::tracking
