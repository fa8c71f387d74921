#include "analysis/from_snapshot.hpp"

#include <algorithm>

#include "analysis/unicode.hpp"

namespace zeleak {
namespace {

Process process_of(const ledger::Snapshot& snapshot, Ending ending) {
  Process process{snapshot.process.pid, valid_utf8(snapshot.process.host), snapshot.process.rank, {}, ending};
  for (const std::string& word : snapshot.process.command) process.command.push_back(valid_utf8(word));
  for (const Function& row : lifetime_functions()) {
    const std::size_t index = index_of(id_of(row));
    if (const std::uint64_t calls = snapshot.counters.calls[index]) process.calls.emplace_back(row.name, calls);
    if (const std::uint64_t logs = snapshot.counters.logs[index]) process.logs.emplace_back(row.name, logs);
  }
  std::array<Amount, kKindCount> live{};
  for (const ledger::ObjectGroup& group : snapshot.groups) live[index_of(group.kind)] += {group.count, group.bytes};
  for (Kind kind : kAllKinds) {
    // The records decide what is live: a process may have died between a record and its counter.
    const Amount amount = live[index_of(kind)];
    const std::uint64_t created = std::max(snapshot.counters.created[index_of(kind)], amount.count);
    if (created != 0) process.kinds.emplace_back(kind, KindCounts{created, created - amount.count, amount});
  }
  return process;
}

}  // namespace

Report report_of(const ledger::Snapshot& snapshot, Ending ending, Symbolizer& symbolizer) {
  const auto stack = [&](ledger::Ref ref, std::string_view called) {
    return symbolizer.resolve(snapshot.stacks.at(ref), snapshot.modules, called);
  };
  Report report{.traced = snapshot.traced_anything(), .gaps = snapshot.gaps, .notes = snapshot.remarks};
  report.processes.push_back(process_of(snapshot, ending));

  // Groups that differ only in name or device share a finding, so a million named objects resolve one stack.
  std::map<std::tuple<ledger::Ref, FunctionId, Kind, bool, std::optional<std::size_t>>, std::size_t> known;
  std::vector<std::size_t> finding_of_group;
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    const auto parent = group.parent ? std::optional(finding_of_group[*group.parent]) : std::nullopt;
    const auto [entry, is_new] =
        known.try_emplace({group.stack, group.function, group.kind, group.ignored, parent}, report.findings.size());
    if (is_new) {
      report.findings.push_back({.type = FindingType::leak,
                                 .kind = group.kind,
                                 .function = std::string(name_of(group.function)),
                                 .stack = stack(group.stack, name_of(group.function)),
                                 .shares = {Share{}},
                                 .indirect = parent.has_value(),
                                 .parent = parent,
                                 .outlived_parent = true,
                                 .suppressed = group.ignored,
                                 .suppressed_by = group.ignored ? "zeleak_ignore" : ""});
    }
    finding_of_group.push_back(entry->second);
    Finding& finding = report.findings[entry->second];
    finding.amount += {group.count, group.bytes};
    finding.shares.front().count = finding.amount.count;
    finding.outlived_parent = finding.outlived_parent && group.outlived_parent;
    if (group.device) finding.devices.insert(*group.device);
    if (group.name != 0 && finding.names.size() < Finding::kMaxNames) {
      finding.names.insert(valid_utf8(snapshot.names.at(group.name)));
    }
  }

  for (const ledger::Fault& fault : snapshot.faults) {
    report.findings.push_back({.type = fault.type,
                               .kind = fault.kind,
                               .function = std::string(name_of(fault.function)),
                               .amount = {fault.count, 0},
                               .stack = stack(fault.stack, name_of(fault.function)),
                               .created_stack = stack(fault.created_stack, ""),
                               .destroyed_stack = stack(fault.destroyed_stack, ""),
                               .shares = {{0, fault.count}}});
  }
  report.notes.insert(report.notes.end(), symbolizer.troubles().begin(), symbolizer.troubles().end());
  return report;
}

Amount total_live(const ledger::Snapshot& snapshot) {
  Amount total;
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    total += {group.count, occupies_memory(group.kind) ? group.bytes : 0};
  }
  return total;
}

}  // namespace zeleak
