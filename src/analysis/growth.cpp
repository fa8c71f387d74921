#include "analysis/growth.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace zeleak {
namespace {

using ledger::Quantity;
using ledger::Trend;
using Measure = std::uint64_t Quantity::*;

constexpr std::uint64_t kShortestGrowthMilliseconds = 2000;

struct Point {
  std::uint64_t at;
  std::uint64_t value;
};

bool falls_by_half(std::span<const Point> points) {
  std::uint64_t highest = 0;
  return std::ranges::any_of(points, [&](const Point& point) {
    highest = std::max(highest, point.value);
    return highest >= points.back().value / 8 && point.value < highest / 2;  // a few objects at the start are noise
  });
}

// The points ascend from the site's start. It reached its height at `top`, and the program went on until `end`.
bool rises_throughout(std::vector<Point> points, std::uint64_t top, std::uint64_t end, Measure measure) {
  constexpr std::uint64_t kFewest = 16;  // objects that are gained, or rises of the size
  constexpr std::size_t kRisesOfAnyPace = 30;
  const auto rising = std::span(points.begin(), std::ranges::upper_bound(points, top, {}, &Point::at));
  if (rising.empty() || falls_by_half(rising)) return false;
  // Only what is never given back counts.
  for (std::size_t i = points.size() - 1; i-- > 0;) points[i].value = std::min(points[i].value, points[i + 1].value);

  const auto [start, first] = rising.front();
  const std::uint64_t span = top - start;
  std::size_t rises = 0;
  std::uint64_t longest_pause = 0;
  Point latest = rising.front();
  for (const Point& point : rising) {
    if (point.value == latest.value) continue;
    ++rises;
    longest_pause = std::max(longest_pause, point.at - latest.at);
    latest = point;
  }
  const auto held_at = [&](std::uint64_t at) {
    const auto next = std::ranges::upper_bound(rising, at, {}, &Point::at);
    return next == rising.end() ? latest.value : next->value;
  };
  const std::uint64_t middle_half = held_at(top - span / 4) - held_at(start + span / 4);
  const std::uint64_t last_quarter = latest.value - held_at(top - span / 4);
  const bool is_enough = (measure == &Quantity::count ? latest.value - first : rises) >= kFewest;
  const bool is_drift = middle_half + last_quarter < latest.value / 100;
  const bool is_spread = middle_half != 0 && (middle_half >= last_quarter / 3 || rises >= kRisesOfAnyPace);
  const bool levels_off = last_quarter < middle_half / 4 || last_quarter == 0;
  return is_enough && !is_drift && is_spread && !levels_off &&
         end - top <= std::max(longest_pause + longest_pause / 4, span / 4);
}

bool rises_with_calls(const Trend& trend, const ledger::Calls& end, Measure measure) {
  std::vector<Point> points;
  for (const Trend::Window& window : trend.windows) {
    if (window.floor.count != 0) points.push_back({window.calls.progress(), window.floor.*measure});
  }
  const std::uint64_t top = trend.highest_at.*measure;
  if (top == trend.latest.progress()) points.push_back({top, trend.highest.*measure});
  const bool is_sound = std::ranges::is_sorted(points, {}, &Point::at);  // it may come from a damaged ledger
  return is_sound && rises_throughout(std::move(points), top, std::max(end.progress(), top), measure);
}

// Early and late in the rise. Commands alone count if there are more than it takes to fill each new allocation. Level
// Zero's other objects are often made for one command each.
bool has_other_work(const Trend& trend) {
  constexpr std::uint64_t kFewest = 4;
  const Kind kind = trend.site.kind;
  const bool counts_commands = has(kind, trait::has_bytes) || layer_of(kind) == Layer::sycl;
  const auto has_work = [&](const ledger::Calls& from, const ledger::Calls& to) {
    return to.releases - from.releases >= kFewest ||
           (counts_commands && to.commands - from.commands > 2 * (to.creates - from.creates));
  };
  const ledger::Calls& start = trend.windows.front().calls;
  const std::uint64_t third = start.progress() + (trend.latest.progress() - start.progress()) / 3;
  const auto* middle =
      std::ranges::find_if(trend.windows, [&](const Trend::Window& each) { return each.calls.progress() >= third; });
  return middle != trend.windows.end() && has_work(start, middle->calls) && has_work(middle->calls, trend.latest);
}

// Once the site has reached its height, time in which the program makes no call does not count.
bool rises_with_time(const Samples& samples, Measure measure) {
  const auto values = measure == &Quantity::count ? samples.counts : samples.bytes;
  const auto top = static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
  std::vector<Point> points;
  for (std::size_t i = 0; i <= top && i < values.size(); ++i) {
    if (values[i] != 0 || !points.empty()) points.push_back({samples.milliseconds[i], values[i]});
  }
  if (points.empty() || points.back().at - points.front().at < kShortestGrowthMilliseconds) return false;
  std::uint64_t end = points.back().at;
  for (std::size_t i = top + 1; i < values.size(); ++i) {
    if (samples.progress[i] != samples.progress[i - 1]) end += samples.milliseconds[i] - samples.milliseconds[i - 1];
  }
  return rises_throughout(std::move(points), samples.milliseconds[top], end, measure);
}

}  // namespace

bool is_growing(const Samples& samples) { return rises_with_time(samples, &Quantity::count); }

bool is_growing(const Trend& trend, const ledger::Calls& end, const Samples& samples) {
  // A library may well keep the events of one batch of commands, as dpnp does.
  constexpr std::uint64_t kLargestBatch = 100;
  if (trend.site.kind == Kind::sycl_event && trend.highest.count <= kLargestBatch) return false;
  return std::ranges::any_of(std::array{&Quantity::count, &Quantity::bytes}, [&](Measure measure) {
    return rises_with_calls(trend, end, measure) && (has_other_work(trend) || rises_with_time(samples, measure));
  });
}

}  // namespace zeleak
