#include "report/live_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "analysis/from_snapshot.hpp"
#include "analysis/sites.hpp"
#include "report/phrases.hpp"

namespace zeleak {
namespace {

std::string size_or_nothing(std::uint64_t bytes) { return bytes == 0 ? "" : byte_size(bytes); }

std::vector<std::string> totals_of(std::span<const ledger::Snapshot> snapshots) {
  std::map<Kind, Amount> by_kind;
  std::map<unsigned, Amount> by_device;
  for (const ledger::Snapshot& snapshot : snapshots) {
    for (const ledger::ObjectGroup& group : snapshot.groups) {
      if (snapshot.layers[index_of(layer_of(group.kind))]) by_kind[group.kind] += {group.count, group.bytes};
      if (group.device && layer_of(group.kind) == Layer::level_zero) {
        by_device[*group.device] += {group.count, memory_of(group.kind, group.bytes)};
      }
    }
  }
  std::vector<std::string> cells;
  const auto add = [&](std::string_view name, Amount amount) {
    cells.push_back(fmt::format("{:<18}{:>9} {:>10}", name, amount.count, size_or_nothing(amount.bytes)));
  };
  for (const auto& [kind, amount] : by_kind) add(name_of(kind), amount);
  for (const auto& [device, amount] : by_device) add(fmt::format("device {}", device), amount);

  std::vector<std::string> lines;
  for (std::size_t i = 0; i < cells.size(); i += 2) {
    lines.push_back(i + 1 < cells.size() ? cells[i] + "   " + cells[i + 1] : cells[i]);
  }
  return lines;
}

}  // namespace

void LiveView::update(double seconds, std::span<const ledger::Snapshot> snapshots, const Report& report) {
  Amount total;
  for (const ledger::Snapshot& snapshot : snapshots) total += total_live(snapshot);
  const std::size_t processes = report.processes.size();
  title_ = fmt::format(
      "zeleak watch: {} {}, {}",
      processes == 1 ? name_of(report.processes.front()) + " holds" : counted(processes, "process") + " hold",
      counted(total.count, "object"), byte_size(total.bytes));
  totals_ = totals_of(snapshots);
  std::ranges::move(pool_lines(report), std::back_inserter(totals_));

  for (auto& [key, site] : sites_) site.live = {};
  for (const Finding& finding : report.findings) {
    if (finding.type != FindingType::leak || finding.is_suppressed()) continue;
    WatchedSite& site = sites_[site_key(finding)];
    site.what = fmt::format("{:<18} {}", noun_of(finding), origin_and_caller_of(finding.stack));
    site.live += finding.amount;
    site.held = finding.is_held();
  }
  for (auto& [key, site] : sites_) {
    site.counts.resize(times_.size());
    site.counts.push_back(site.live.count);
    if (site.counts.size() > kTrendLength) site.counts.pop_front();
  }
  times_.push_back(seconds);
  if (times_.size() > kTrendLength) times_.pop_front();
  std::erase_if(sites_, [](const auto& entry) { return std::ranges::max(entry.second.counts) == 0; });
}

double LiveView::growth_per_second(const WatchedSite& site) const {
  const double elapsed = times_.back() - times_.front();
  return elapsed > 0 ? (static_cast<double>(site.counts.back()) - static_cast<double>(site.counts.front())) / elapsed
                     : 0;
}

std::string LiveView::line_of(const WatchedSite& site, bool plain) const {
  constexpr std::array<std::string_view, 8> kBlocks = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::string_view kAscii = "_.:-=+*#";
  const auto [lowest, highest] = std::ranges::minmax(site.counts);
  std::string trend(kTrendLength - site.counts.size(), ' ');
  for (const std::uint64_t count : site.counts) {
    const std::size_t level = highest == lowest ? 0 : (count - lowest) * (kBlocks.size() - 1) / (highest - lowest);
    trend += plain ? kAscii.substr(level, 1) : kBlocks[level];
  }
  return fmt::format("{:>8} {:>10} {:>+8.1f}  {}  {}", site.live.count, size_or_nothing(site.live.bytes),
                     growth_per_second(site), trend, site.what);
}

std::vector<std::string> LiveView::lines(std::size_t rows, bool plain) const {
  std::vector<const WatchedSite*> largest;
  std::vector<const WatchedSite*> growing;
  for (const auto& [key, site] : sites_) {
    // What is held would count its bytes twice. But a cache that grows is worth seeing.
    if (site.live.count != 0 && !site.held) largest.push_back(&site);
    if (growth_per_second(site) > 0) growing.push_back(&site);
  }
  std::ranges::stable_sort(largest, std::greater(),
                           [](const WatchedSite* site) { return std::pair(site->live.bytes, site->live.count); });
  std::ranges::stable_sort(growing, std::greater(), [&](const WatchedSite* site) { return growth_per_second(*site); });

  std::vector<std::string> lines{title_};
  lines.insert(lines.end(), totals_.begin(), totals_.end());
  const auto add_section = [&](std::string_view title, const std::vector<const WatchedSite*>& sites,
                               std::size_t until) {
    lines.emplace_back();
    lines.push_back(
        fmt::format("{:>8} {:>10} {:>8}  {:<{}}  {}", "live", "size", "per s", "trend", kTrendLength, title));
    for (std::size_t i = 0; i < sites.size() && lines.size() < until; ++i) lines.push_back(line_of(*sites[i], plain));
  };
  add_section("fastest-growing sites", growing, (lines.size() + rows) / 2);
  add_section("largest sites", largest, rows);
  lines.resize(std::min(lines.size(), rows));
  return lines;
}

std::string fitted(const std::string& text, std::size_t columns) {
  std::size_t end = 0;
  for (std::size_t used = 0; end < text.size();) {
    const auto first = static_cast<std::uint8_t>(text[end]);
    used += first >= 0xe3 ? 2 : 1;  // from U+3000 on, most characters are wide
    if (used > columns) break;
    end += static_cast<std::size_t>(std::max(std::countl_one(first), 1));
  }
  return text.substr(0, end);
}

}  // namespace zeleak
