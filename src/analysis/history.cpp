#include "analysis/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/call_stacks.hpp"
#include "analysis/from_snapshot.hpp"
#include "analysis/growth.hpp"
#include "analysis/memory.hpp"
#include "analysis/sites.hpp"
#include "os/unicode.hpp"

namespace zeleak {
namespace {

Amount larger(Amount left, Amount right) {
  return {std::max(left.count, right.count), std::max(left.bytes, right.bytes)};
}

// Of an ObjectGroup or a MemorySite.
auto key_for(const auto& site) { return std::tuple(site.function, site.kind, site.stack, site.pool); }

void keep_lower_of_pairs(std::vector<std::uint64_t>& values) {
  for (std::size_t i = 0; i < values.size() / 2; ++i) values[i] = std::min(values[2 * i], values[2 * i + 1]);
  values.resize(values.size() / 2);
}

}  // namespace

History::Sample History::sample_of(std::uint64_t milliseconds, const ledger::Snapshot& snapshot, BySite<User>& users) {
  Sample sample{{milliseconds, total_live(snapshot)}, snapshot.counters.clock.progress()};
  for (const ledger::MemoryUse& use : snapshot.memory) {
    if (use.usage == Usage::rest) continue;
    const Key key = key_for(use.site);
    sample.bytes[key] += use.amount.bytes;
    if (!users.contains(key)) users[key] = {use, snapshot.stacks.at(use.site.stack), snapshot.names.at(use.site.pool)};
  }
  return sample;
}

void History::merge(Sample& sample, const Sample& later) {
  if (later.moment.live.bytes > sample.moment.live.bytes) sample.bytes = later.bytes;
  sample.moment.live = larger(sample.moment.live, later.moment.live);
  sample.progress = later.progress;
}

void History::halve() {
  std::set<Key> shown;
  for (std::size_t i = 0; i < kMaxSamples / 2; ++i) {
    merge(samples_[2 * i], samples_[2 * i + 1]);
    std::swap(samples_[i], samples_[2 * i]);
    for (const auto& [key, bytes] : samples_[i].bytes) shown.insert(key);
  }
  samples_.resize(kMaxSamples / 2);
  for (auto& [key, site] : sites_) {
    keep_lower_of_pairs(site.counts);
    keep_lower_of_pairs(site.bytes);
  }
  std::erase_if(sites_, [](const auto& entry) { return std::ranges::max(entry.second.counts) == 0; });
  std::erase_if(users_, [&](const auto& entry) { return !shown.contains(entry.first); });
  samples_per_moment_ *= 2;
}

void History::add(std::uint64_t milliseconds, const ledger::Snapshot& snapshot) {
  const bool is_new_moment = samples_.empty() || samples_in_last_ == samples_per_moment_;
  if (is_new_moment && samples_.size() == kMaxSamples) halve();
  Sample sample = sample_of(milliseconds, snapshot, users_);
  is_new_moment ? samples_.push_back(std::move(sample)) : merge(samples_.back(), sample);
  samples_in_last_ = is_new_moment ? 1 : samples_in_last_ + 1;

  std::map<const SampledSite*, Amount> now;
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    if (group.ignored || !snapshot.layers[index_of(layer_of(group.kind))]) continue;
    const auto [site, is_new] = sites_.try_emplace(key_for(group));
    const ledger::StoredStack& frames = snapshot.stacks.at(group.stack);
    if (is_new || site->second.frames.labels_of_creates != frames.labels_of_creates) site->second.frames = frames;
    if (is_new && group.pool != 0) site->second.pool = valid_utf8(snapshot.names.at(group.pool));
    site->second.by_runtime = site->second.by_runtime || group.by_runtime;
    site->second.is_reserve = site->second.is_reserve || group.is_reserve;
    now[&site->second] += {group.count, group.bytes};
  }
  for (auto& [key, site] : sites_) {
    const Amount amount = now[&site];
    site.counts.resize(samples_.size());
    site.bytes.resize(samples_.size());
    site.counts.back() = is_new_moment ? amount.count : std::min(site.counts.back(), amount.count);
    site.bytes.back() = is_new_moment ? amount.bytes : std::min(site.bytes.back(), amount.bytes);
    site.peak = larger(site.peak, amount);
  }
}

void History::add_timeline(Process& process, const ledger::Snapshot& last, Symbolizer& symbolizer) const {
  constexpr std::size_t kMostBands = 7;
  std::vector<Sample> samples = samples_;
  BySite<User> users = users_;
  if (end_) samples.push_back(sample_of(*end_, last, users));
  if (samples.empty()) return;

  Amount peak = total_live(last);
  for (const ledger::DevicePeak& exact : last.peaks) peak.bytes = std::max(peak.bytes, exact.bytes);
  BySite<std::uint64_t> highest;
  for (const Sample& sample : samples) {
    process.timeline.push_back(sample.moment);
    peak = larger(peak, sample.moment.live);
    for (const auto& [key, bytes] : sample.bytes) highest[key] = std::max(highest[key], bytes);
  }
  process.peak = peak;

  std::vector<std::pair<Key, std::uint64_t>> ranked(highest.begin(), highest.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  for (const auto& [key, most] : std::span(ranked).first(std::min(ranked.size(), kMostBands))) {
    const User& user = users.at(key);
    Band& band = process.bands.emplace_back(Band{user_of(user.use, user.frames, last, symbolizer)});
    band.site.pool = valid_utf8(user.pool);
    band.site.amount = {0, most};
    for (Sample& sample : samples) band.bytes.push_back(sample.bytes[key]);
  }
}

History::BySite<History::SampledSite> History::growing_sites(const ledger::Snapshot& last) const {
  std::vector<std::uint64_t> times;
  std::vector<std::uint64_t> progress;
  for (const Sample& sample : samples_) {
    times.push_back(sample.moment.milliseconds);
    progress.push_back(sample.progress);
  }
  BySite<SampledSite> growing;
  for (const auto& [key, site] : sites_) {
    if (is_growing(Samples{times, progress, site.counts, site.bytes})) growing.emplace(key, site);
  }

  // What a process leaves at its exit is reported as a leak, or is kept on purpose. A tensor fails no gate by that.
  BySite<std::uint64_t> accounted_for;
  const std::vector<ownership::Holding> holdings = ownership::holdings_in(last);
  for (std::size_t i = 0; i < holdings.size(); ++i) {
    const ledger::ObjectGroup& group = last.groups[i];
    const bool is_reserve = group.is_reserve && holdings[i].ownership != Ownership::leaked;
    const bool is_leak = last.exit_status && !is_reserve && last.names.at(group.pool) != kTorchPool;
    if (is_leak || group.ignored) accounted_for[key_for(group)] += group.count;
  }
  bool blocks_leak = false;
  for (const ledger::Trend& trend : last.trends) {
    const Key key = key_for(trend.site);
    const auto sampled = sites_.find(key);
    const Samples samples =
        sampled == sites_.end() ? Samples{} : Samples{times, progress, sampled->second.counts, sampled->second.bytes};
    const Amount highest{trend.highest.count, trend.highest.bytes};
    if (const auto known = growing.find(key); known != growing.end()) {
      known->second.peak = larger(known->second.peak, highest);
    }
    if (!last.layers[index_of(layer_of(trend.site.kind))] || !is_growing(trend, last.counters.clock, samples)) continue;
    if (2 * accounted_for[key] >= highest.count) {
      blocks_leak = blocks_leak || trend.site.kind == Kind::pool_block;
      continue;
    }
    growing.try_emplace(key, SampledSite{.frames = last.stacks.at(trend.site.stack),
                                         .peak = highest,
                                         .pool = valid_utf8(last.names.at(trend.site.pool)),
                                         .is_reserve = trend.site.is_reserve != 0});
  }
  std::erase_if(growing, [&](const auto& entry) {
    return blocks_leak && entry.second.is_reserve && entry.second.counts.empty();
  });
  return growing;
}

void History::annotate(Report& report, const ledger::Snapshot& last, Symbolizer& symbolizer) const {
  add_timeline(report.processes.front(), last, symbolizer);

  std::optional<std::size_t> blocks;
  std::map<std::tuple<std::string, std::uint64_t, unsigned>, std::size_t> by_place;
  for (const auto& [key, site] : growing_sites(last)) {
    const auto function = std::get<FunctionId>(key);
    Finding finding{
        .type = FindingType::growth,
        .kind = std::get<Kind>(key),
        .function = std::string(title_of(function)),
        .pool = site.pool,
        .amount = site.peak,
        .stack = stack_of_call(function, site.frames, last, symbolizer),
        .shares = {{0, site.peak.count}},
        .detail = fmt::format("still rising at the end of a run of {} calls", last.counters.clock.progress()),
        .ownership = Ownership::held};
    add_labels(finding.labels, site.frames.labels_of_creates);
    // A reserve grows because blocks do, and the runtime's objects because SYCL's from the same line do.
    const Frame* own = user_frame(finding.stack);
    const Frame frame = own != nullptr ? *own : Frame{};
    const std::tuple place(frame.module.str() + frame.file.str(), frame.offset, frame.line);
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
