#include "ledger/read/memory_reader.hpp"

#include <algorithm>
#include <map>

#include "ledger/memory_uses.hpp"

namespace zeleak::ledger {
namespace {

void check_site(const MemorySite& site) {
  if (index_of(site.kind) >= kKindCount || index_of(site.function) >= kFunctionCount) {
    throw_damaged("memory of no known kind");
  }
}

// Tallies make sense only beside the peaks at which they were read. A program that sets new peaks all the time leaves
// no quiet moment, and then they are a little later than those.
std::vector<Tally> read_tallies(BlockReader& reader, decltype(Header::peaks)& peaks) {
  constexpr int kTries = 4;
  std::vector<Tally> tallies;
  for (int tries = 0; tries == 0 || (tries < kTries && peaks != reader.header().peaks); ++tries) {
    peaks = reader.header().peaks;
    tallies = reader.entries<Tally>(BlockType::tallies);
  }
  for (const Tally& tally : tallies) check_site(tally.site);
  return tallies;
}

}  // namespace

void read_memory(MemoryState& state, BlockReader& reader, Extent extent) {
  constexpr std::size_t kMostNow = 16;
  constexpr std::size_t kMostAtPeak = 1000;
  if (extent == Extent::objects) return;
  decltype(Header::peaks) peaks{};
  std::map<std::uint8_t, std::vector<MemoryUse>> now;
  std::map<std::uint8_t, std::vector<MemoryUse>> at_peak;
  for (const Tally& tally : read_tallies(reader, peaks)) {
    const std::uint8_t device = tally.site.device;
    now[device].push_back({.site = tally.site, .amount = tally.now});
    at_peak[device].push_back({.site = tally.site, .amount = tally.at(peaks[device])});
  }
  for (auto& [device, sites] : now) {
    std::ranges::copy(in_highest_terms(std::move(sites), kMostNow), std::back_inserter(state.memory));
  }
  const auto watched = reader.header().watched;
  state.watched.assign(watched.begin(), watched.end());
  for (const MemoryUse& use : state.watched) check_site(use.site);
  if (extent == Extent::memory) return;

  for (auto& [device, sites] : at_peak) {
    if (peaks[device] == 0) continue;
    state.peaks.push_back({device, peaks[device], in_highest_terms(std::move(sites), kMostAtPeak)});
  }
  state.failed_allocations = reader.entries<FailedAllocation>(BlockType::failed_allocations);
  std::erase_if(state.failed_allocations,
                [](const FailedAllocation& failed_allocation) { return failed_allocation.failures == 0; });
  for (const FailedAllocation& failed_allocation : state.failed_allocations) {
    check_site(failed_allocation.site);
    for (const MemoryUse& holder : failed_allocation.holders) check_site(holder.site);
  }
  state.trends = reader.entries<Trend>(BlockType::trends);
  std::erase_if(state.trends, [](const Trend& trend) { return trend.width == 0; });
  for (const Trend& trend : state.trends) check_site(trend.site);
}

}  // namespace zeleak::ledger
