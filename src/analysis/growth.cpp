#include "analysis/growth.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/from_snapshot.hpp"
#include "analysis/sites.hpp"
#include "os/unicode.hpp"

namespace zeleak {
namespace {

constexpr std::size_t kWindows = 8;

Amount larger(Amount left, Amount right) {
  return {std::max(left.count, right.count), std::max(left.bytes, right.bytes)};
}

// After its last peak a site may only be emptied, and soon: a count that falls far and climbs again is a sawtooth.
bool is_only_emptied(std::span<const std::uint64_t> after_peak) {
  const std::uint64_t peak = after_peak.front();
  std::uint64_t lowest = peak;
  for (const std::uint64_t count : after_peak) {
    if (lowest < peak / 2 && count > lowest + peak / kWindows) return false;
    lowest = std::min(lowest, count);
  }
  return true;
}

}  // namespace

bool keeps_rising(std::span<const std::uint64_t> times, std::span<const std::uint64_t> counts) {
  if (counts.empty()) return false;
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if(counts, [](auto n) { return n != 0; }) - counts.begin());
  const auto peak = static_cast<std::size_t>(counts.rend() - std::max_element(counts.rbegin(), counts.rend())) - 1;
  if (first >= peak) return false;
  const std::uint64_t span = times[peak] - times[first];
  if (span < kShortestGrowthMilliseconds || times.back() - times[peak] > span / 2) return false;
  if (!is_only_emptied(counts.subspan(peak))) return false;

  // The floor of each window: churn and sawteeth move the ceiling, and only what is never given back moves this.
  std::array<std::uint64_t, kWindows> floors{};
  floors.fill(UINT64_MAX);
  for (std::size_t i = first; i <= peak; ++i) {
    std::uint64_t& floor = floors[std::min((times[i] - times[first]) * kWindows / span, kWindows - 1)];
    floor = std::min(floor, counts[i]);
  }
  if (floors.back() == UINT64_MAX || std::ranges::adjacent_find(floors, std::greater_equal()) != floors.end()) {
    return false;
  }
  // Warm-up rises too, but ever more slowly. The first window is left out, since start-up may add a lot at once.
  const std::uint64_t mean_step = (floors.back() - floors[1]) / (kWindows - 2);
  return 2 * (floors.back() - floors[kWindows - 2]) >= mean_step;
}

void History::halve() {
  for (std::size_t i = 0; i < kMaxSamples / 2; ++i) {
    timeline_[i] = {timeline_[2 * i].milliseconds, larger(timeline_[2 * i].live, timeline_[2 * i + 1].live)};
    for (auto& [key, site] : sites_) site.counts[i] = std::min(site.counts[2 * i], site.counts[2 * i + 1]);
  }
  timeline_.resize(kMaxSamples / 2);
  for (auto& [key, site] : sites_) site.counts.resize(kMaxSamples / 2);
  std::erase_if(sites_, [](const auto& entry) { return std::ranges::max(entry.second.counts) == 0; });
  samples_per_moment_ *= 2;
}

void History::add(std::uint64_t milliseconds, const ledger::Snapshot& snapshot) {
  const bool new_moment = timeline_.empty() || samples_in_last_ == samples_per_moment_;
  if (new_moment) {
    if (timeline_.size() == kMaxSamples) halve();
    timeline_.push_back({milliseconds, {}});
    samples_in_last_ = 0;
  }
  ++samples_in_last_;
  timeline_.back().live = larger(timeline_.back().live, total_live(snapshot));

  std::map<const Site*, Amount> now;
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    if (group.ignored || !snapshot.layers[index_of(layer_of(group.kind))]) continue;
    const auto [site, is_new] =
        sites_.try_emplace({group.function, group.kind, snapshot.stacks.at(group.stack).frames, group.pool});
    if (is_new) site->second.frames = snapshot.stacks.at(group.stack);
    if (is_new && group.pool != 0) site->second.pool = valid_utf8(snapshot.names.at(group.pool));
    site->second.by_runtime = site->second.by_runtime || group.by_runtime;
    site->second.is_reserve = site->second.is_reserve || group.is_reserve;
    now[&site->second] += {group.count, group.bytes};
  }
  for (auto& [key, site] : sites_) {
    const Amount amount = now[&site];
    site.counts.resize(timeline_.size());
    site.counts.back() = new_moment ? amount.count : std::min(site.counts.back(), amount.count);
    site.peak = larger(site.peak, amount);
  }
}

void History::annotate(Report& report, const ledger::Snapshot& last, Symbolizer& symbolizer) const {
  Process& process = report.processes.front();
  process.timeline = timeline_;
  Amount peak = total_live(last);
  std::vector<std::uint64_t> times;
  for (const Moment& moment : timeline_) {
    peak = larger(peak, moment.live);
    times.push_back(moment.milliseconds);
  }
  process.peak = peak;

  std::optional<std::size_t> blocks;
  std::map<std::tuple<std::string, std::uint64_t, unsigned>, std::size_t> by_place;
  for (const auto& [key, site] : sites_) {
    if (!keeps_rising(times, site.counts)) continue;
    const auto function = std::get<FunctionId>(key);
    const auto seconds = static_cast<double>(times.back() - times.front()) / 1000;
    Finding finding{.type = FindingType::growth,
                    .kind = std::get<Kind>(key),
                    .function = std::string(title_of(function)),
                    .pool = site.pool,
                    .amount = site.peak,
                    .stack = stack_of_call(function, site.frames, last, symbolizer),
                    .shares = {{0, site.peak.count}},
                    .detail = fmt::format("rose to {} live in a run of {:.1f} s", site.peak.count, seconds),
                    .held = true};
    // A reserve grows because blocks do, and the runtime's objects because SYCL's from the same line do.
    const Frame* own = user_frame(finding.stack);
    const Frame frame = own != nullptr ? *own : Frame{};
    const std::tuple place(frame.module + frame.file, frame.offset, frame.line);
    const auto above = by_place.find(place);
    finding.set_parent(site.is_reserve                              ? blocks
                       : site.by_runtime && above != by_place.end() ? std::optional(above->second)
                                                                    : std::nullopt);
    if (finding.kind == Kind::pool_block && !blocks) blocks = report.findings.size();
    if (layer_of(finding.kind) == Layer::sycl) by_place.try_emplace(place, report.findings.size());
    report.findings.push_back(std::move(finding));
  }
}

}  // namespace zeleak
