#include "analysis/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

#include "analysis/call_stacks.hpp"
#include "analysis/merger.hpp"
#include "analysis/sites.hpp"
#include "analysis/words.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"

namespace zeleak {
namespace {

std::optional<unsigned> device_of(std::uint8_t number) {
  return number == ledger::kNoDevice ? std::nullopt : std::optional<unsigned>(number);
}

void sort_largest_first(std::vector<MemoryUser>& users) {
  std::ranges::stable_sort(
      users, {}, [](const MemoryUser& user) { return std::pair(user.usage == Usage::rest, ~user.amount.bytes); });
}

std::string words_for_holders(const Finding& failure) {
  std::uint64_t held = 0;
  std::uint64_t idle = 0;
  for (const MemoryUser& holder : failure.holders) {
    held += holder.amount.bytes;
    idle += holder.usage == Usage::idle ? holder.amount.bytes : 0;
  }
  const bool is_enough = idle != 0 && idle >= failure.amount.bytes && failure.amount.bytes != 0;
  return fmt::format("the process held {} there{}", byte_size(held),
                     is_enough ? fmt::format("; pools held {} idle, enough to have served it", byte_size(idle)) : "");
}

void add_failed_allocation(Report& report, const ledger::FailedAllocation& failed_allocation,
                           const ledger::Snapshot& snapshot, Symbolizer& symbolizer) {
  const ledger::MemorySite& site = failed_allocation.site;
  const ledger::StoredStack& frames = snapshot.stacks.at(site.stack);
  Finding finding = as_finding(user_of({site}, frames, snapshot, symbolizer));
  if (failed_allocation.made_good != 0) {
    const Frame* frame = user_frame(finding.stack);
    const bool has_line = frame != nullptr && frame->line != 0;
    report.notes.push_back(fmt::format("{}{} failed for lack of memory, and a retry made it good ({})",
                                       finding.function,
                                       has_line ? fmt::format(" at {}:{}", base_name(frame->file), frame->line) : "",
                                       counted(failed_allocation.made_good, "time")));
  }
  if (failed_allocation.failures <= failed_allocation.made_good) return;
  finding.type = FindingType::out_of_memory;
  finding.amount = {failed_allocation.failures - failed_allocation.made_good, failed_allocation.bytes};
  finding.shares = {{0, finding.amount.count}};
  if (const auto device = device_of(site.device)) finding.devices = {*device};
  const auto& label = failed_allocation.label;
  finding.labels.clear();
  add_labels(finding.labels, std::array{std::string(label.data(), strnlen(label.data(), label.size()))});
  finding.holders = users_of(failed_allocation.holders, snapshot, symbolizer);
  finding.detail = words_for_holders(finding);
  report.findings.push_back(std::move(finding));
}

}  // namespace

MemoryUser user_of(const ledger::MemoryUse& use, const ledger::StoredStack& frames, const ledger::Snapshot& snapshot,
                   Symbolizer& symbolizer) {
  const ledger::MemorySite& site = use.site;
  MemoryUser user{.kind = site.kind, .amount = {use.amount.count, use.amount.bytes}};
  if (const auto name = snapshot.names.find(site.pool); name != snapshot.names.end()) {
    user.pool = valid_utf8(name->second);
  }
  if (use.usage != Usage::used) {
    user.usage = use.usage == Usage::idle ? Usage::idle : Usage::rest;  // the ledger may have anything there
    return user;
  }
  user.function = title_of(site.function);
  user.stack = stack_of_call(site.function, frames, snapshot, symbolizer);
  add_labels(user.labels, frames.labels_of_creates);
  return user;
}

std::vector<MemoryUser> users_of(std::span<const ledger::MemoryUse> uses, const ledger::Snapshot& snapshot,
                                 Symbolizer& symbolizer) {
  std::vector<MemoryUser> users;
  std::unordered_map<std::string, std::size_t> known;
  for (const ledger::MemoryUse& use : uses) {
    if (use.amount.bytes == 0) continue;
    MemoryUser user = user_of(use, snapshot.stacks.at(use.site.stack), snapshot, symbolizer);
    const auto [entry, is_new] = known.try_emplace(site_key(as_finding(user)), users.size());
    if (is_new) {
      users.push_back(std::move(user));
    } else {
      users[entry->second].amount += user.amount;
      add_labels(users[entry->second].labels, snapshot.stacks.at(use.site.stack).labels_of_creates);
    }
  }
  sort_largest_first(users);
  return users;
}

void add_memory(Report& report, const ledger::Snapshot& snapshot, Symbolizer& symbolizer) {
  std::vector<Peak>& peaks = report.processes.front().peaks.emplace();
  for (const ledger::DevicePeak& peak : snapshot.peaks) {
    peaks.push_back({device_of(peak.device), peak.bytes, users_of(peak.uses, snapshot, symbolizer)});
  }
  for (const ledger::FailedAllocation& failed_allocation : snapshot.failed_allocations) {
    add_failed_allocation(report, failed_allocation, snapshot, symbolizer);
  }
  if (const auto [count, bytes] = snapshot.freed_while_exported; count != 0) {
    report.notes.push_back(fmt::format(
        "{} ({}) freed with an IPC handle still out, which may keep the memory; call zeMemPutIpcHandle first",
        counted(count, "allocation"), byte_size(bytes)));
  }
}

void apply_max_peak(Report& report, std::uint64_t most) {
  constexpr std::size_t kMostHolders = 32;
  drop_findings(report.findings, [](const Finding& finding) { return finding.type == FindingType::peak; });
  std::unordered_map<std::string, std::size_t> known;
  for (std::uint32_t index = 0; index < report.processes.size(); ++index) {
    const auto& peaks = report.processes[index].peaks;
    if (!peaks) report.gaps.emplace_back("a stored report has no peaks for max-peak to judge");
    if (!peaks) break;
    for (const Peak& peak : *peaks) {
      if (!peak.device || peak.bytes <= most) continue;
      const auto largest = std::ranges::find(peak.sites, Usage::used, &MemoryUser::usage);
      Finding finding = largest != peak.sites.end() ? as_finding(*largest) : Finding{.kind = Kind::memory};
      finding.type = FindingType::peak;
      finding.amount = {1, peak.bytes};
      finding.shares = {{index, 1}};
      finding.devices = {*peak.device};
      finding.detail = fmt::format("max-peak allows {}", byte_size(most));
      keep_largest(finding.holders = peak.sites, kMostHolders);
      const auto [entry, is_new] = known.try_emplace(site_key(finding), report.findings.size());
      is_new ? report.findings.push_back(std::move(finding)) : absorb(report.findings[entry->second], finding);
    }
  }
  sort_worst_first(report.findings);
}

std::vector<PeakOf> highest_peaks(const Report& report) {
  std::map<unsigned, PeakOf> by_device;
  for (const Process& process : report.processes) {
    for (const Peak& peak : process.peaks ? std::span(*process.peaks) : std::span<const Peak>()) {
      PeakOf& highest = by_device[peak.device.value_or(UINT32_MAX)];
      if (highest.peak == nullptr || peak.bytes > highest.peak->bytes) highest = {&process, &peak};
    }
  }
  std::vector<PeakOf> peaks;
  peaks.reserve(by_device.size());
  for (const auto& [device, peak] : by_device) peaks.push_back(peak);
  return peaks;
}

std::vector<MemoryUser> gains_at_peak(std::span<const MemoryUser> before, std::span<const MemoryUser> after) {
  const auto key_of = [](const MemoryUser& user) { return fingerprint(as_finding(user)) + user.pool; };
  std::unordered_map<std::string, Amount> old;
  for (const MemoryUser& user : before) old[key_of(user)] += user.amount;
  std::vector<MemoryUser> gains;
  for (MemoryUser user : after) {
    take_common_part(user.amount, old[key_of(user)]);
    if (user.amount.bytes != 0) gains.push_back(std::move(user));
  }
  sort_largest_first(gains);
  return gains;
}

}  // namespace zeleak
