#include "analysis/from_snapshot.hpp"

#include <algorithm>

#include "os/unicode.hpp"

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
  Report report{.traced = snapshot.traced_anything(), .gaps = snapshot.gaps, .notes = snapshot.notes};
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

  for (const ledger::Error& error : snapshot.errors) {
    report.findings.push_back({.type = error.type,
                               .kind = error.kind,
                               .function = std::string(name_of(error.function)),
                               .amount = {error.count, 0},
                               .stack = stack(error.stack, name_of(error.function)),
                               .shares = {{0, error.count}}});
    report.findings.back().relate(StackTitle::created, stack(error.created_stack, ""));
    report.findings.back().relate(StackTitle::destroyed, stack(error.destroyed_stack, ""));
  }
  report.notes.insert(report.notes.end(), symbolizer.troubles().begin(), symbolizer.troubles().end());
  return report;
}

Amount total_live(const ledger::Snapshot& snapshot) {
  Amount total;
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    total += {group.count, memory_of(group.kind, group.bytes)};
  }
  return total;
}

}  // namespace zeleak
