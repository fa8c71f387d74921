#include "analysis/from_snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/call_stacks.hpp"
#include "analysis/errors.hpp"
#include "analysis/memory.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"

namespace zeleak {
namespace {

using ownership::Holding;

Process process_of(const ledger::Snapshot& snapshot, Ending ending) {
  Process process{snapshot.process.pid, valid_utf8(snapshot.process.host), snapshot.process.rank, {}, ending};
  for (const std::string& word : snapshot.process.command) process.command.push_back(valid_utf8(word));
  for (const Function& row : lifetime_functions()) {
    const std::size_t index = index_of(id_of(row));
    if (const std::uint64_t calls = snapshot.counters.calls[index]) process.calls.emplace_back(row.name, calls);
    if (const std::uint64_t logs = snapshot.counters.logs[index]) process.logs.emplace_back(row.name, logs);
  }
  process.launches = snapshot.launches;
  std::array<Amount, kKindCount> live{};
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    live[index_of(group.kind)] += {group.count, group.bytes};
    const auto pool = [&](ledger::Ref name) -> PoolUse& { return process.pools[valid_utf8(snapshot.names.at(name))]; };
    if (group.kind == Kind::pool_block) pool(group.pool).used += {group.count, group.bytes};
    if (group.is_reserve) pool(group.reserve_of).reserved += memory_of(group.kind, group.bytes);
  }
  for (Kind kind : kReportedKinds) {
    // The records decide what is live: a process may have died between a record and its counter.
    const Amount amount = live[index_of(kind)];
    const std::uint64_t created = std::max(snapshot.counters.created[index_of(kind)], amount.count);
    if (created != 0) process.kinds.emplace_back(kind, KindCounts{created, created - amount.count, amount});
  }
  return process;
}

// Python's multiprocessing ends its workers with _exit or a signal, whatever they still refer to.
bool was_cut_short(const ledger::Snapshot& snapshot, Ending ending) {
  const std::vector<std::string>& command = snapshot.process.command;
  const bool is_worker = snapshot.is_worker || std::ranges::count(command, "--multiprocessing-fork") != 0;
  return is_worker && !snapshot.exit_status && ending.how != Ending::How::running;
}

// The positions of all groups, each after that of its parent.
std::vector<std::size_t> parents_first(const std::vector<Holding>& holdings) {
  std::vector<std::size_t> order;
  std::vector<bool> is_placed(holdings.size());
  for (std::size_t i = 0; i < holdings.size(); ++i) {
    const auto start = static_cast<std::ptrdiff_t>(order.size());
    for (std::optional next = i; next && !is_placed[*next]; next = holdings[*next].parent) {
      is_placed[*next] = true;
      order.push_back(*next);
    }
    std::reverse(order.begin() + start, order.end());
  }
  return order;
}

std::string_view reason_to_pass(const ledger::ObjectGroup& group, Ownership ownership) {
  if (group.ignored) return kIgnoredByCall;
  if (ownership == Ownership::cached) return kBeingCached;
  if (ownership == Ownership::reachable) return kReachable;
  return ownership == Ownership::skipped_by_exit ? kSkippedByExit : "";
}

std::vector<Finding> leaks_in(const ledger::Snapshot& snapshot, Ending ending, Symbolizer& symbolizer, Scope scope) {
  const auto stack_of = [&](std::optional<FunctionId> function, ledger::Ref stack) {
    return stack_of_call(function, snapshot.stacks.at(stack), snapshot, symbolizer);
  };
  const auto caller_of = [&](const ledger::ObjectGroup& group) {
    return ownership::caller_in(stack_of(group.function, group.stack), group.kind);
  };
  const bool exit_matters = snapshot.exit_stack != 0 && !snapshot.groups.empty();
  const std::vector<Holding> holdings = ownership::holdings_in(
      snapshot, {caller_of, exit_matters && ownership::skips_frames(stack_of({}, snapshot.exit_stack)),
                 was_cut_short(snapshot, ending)});

  // Groups that differ only in name or device share a finding, so a million named objects resolve one stack.
  using Position = std::optional<std::size_t>;
  std::map<std::tuple<ledger::Ref, FunctionId, Kind, ledger::Ref, Position, bool, Ownership, bool, bool, bool>,
           std::size_t>
      known;
  std::vector<Position> finding_of_group(holdings.size());
  std::vector<Finding> findings;
  for (const std::size_t i : parents_first(holdings)) {
    const ledger::ObjectGroup& group = snapshot.groups[i];
    const Holding& holding = holdings[i];
    const Position parent = holding.parent ? finding_of_group[*holding.parent] : std::nullopt;
    const bool is_programs = holding.ownership == Ownership::leaked || holding.ownership == Ownership::cut_short ||
                             holding.ownership == Ownership::beside_daemon ||
                             (holding.ownership == Ownership::held && parent);
    if (!snapshot.layers[index_of(layer_of(group.kind))]) continue;
    if (scope == Scope::programs_own && (group.is_outside || !is_programs)) continue;

    // Memory that a higher layer's object lies in has that one's holder too, which says nothing new.
    const bool has_owner = group.holder && holding.ownership != Ownership::held && !group.is_reserve;
    const bool is_reachable = has_owner && group.is_reachable();
    const auto [entry, is_new] =
        known.try_emplace({group.stack, group.function, group.kind, group.pool, parent, group.ignored,
                           holding.ownership, holding.slab, has_owner, is_reachable},
                          findings.size());
    if (is_new) {
      findings.push_back({.type = FindingType::leak,
                          .kind = group.kind,
                          .function = std::string(title_of(group.function)),
                          .pool = valid_utf8(snapshot.names.at(group.pool)),
                          .stack = stack_of(group.function, group.stack),
                          .shares = {Share{}},
                          .lost_reference = has_owner && !is_reachable,
                          .ownership = holding.ownership,
                          .slab = holding.slab,
                          .outlived_parent = true});
      findings.back().set_parent(parent);
      if (const auto reason = reason_to_pass(group, holding.ownership); !reason.empty()) {
        findings.back().suppress(reason);
      }
    }
    finding_of_group[i] = entry->second;
    Finding& finding = findings[entry->second];
    finding.amount += {group.count, group.bytes};
    finding.shares.front().count = finding.amount.count;
    finding.outlived_parent = finding.outlived_parent && group.outlived_parent;
    if (group.device) finding.devices.insert(*group.device);
    add_labels(finding.labels, group.labels);
    if (is_reachable) finding.held_by.insert(valid_utf8(*group.holder));
    if (group.name != 0 && finding.names.size() < Finding::kMaxNames) {
      finding.names.insert(valid_utf8(snapshot.names.at(group.name)));
    }
  }
  return findings;
}

// Whether Python's own answer could have changed the verdict on this finding.
bool depends_on_python(const Finding& finding) {
  const bool is_undecided = finding.ownership == Ownership::leaked || finding.ownership == Ownership::beside_daemon;
  const bool is_dpnps_own = finding.amount.bytes == finding.amount.count;  // the 1-byte blocks, which have a rule
  return finding.kind == Kind::sycl_usm && is_undecided && !is_dpnps_own &&
         std::ranges::any_of(finding.stack, [](const Frame& frame) { return contains(frame.module, "/dpctl/"); });
}

}  // namespace

Report report_of(const ledger::Snapshot& snapshot, Ending ending, Symbolizer& symbolizer, Scope scope) {
  Report report{.traced = snapshot.traced_anything(),
                .layers = snapshot.layers,
                .processes = {process_of(snapshot, ending)},
                .findings = leaks_in(snapshot, ending, symbolizer, scope),
                .gaps = snapshot.gaps,
                .notes = snapshot.notes};
  if (snapshot.exit_status && !snapshot.python_was_asked && std::ranges::any_of(report.findings, depends_on_python)) {
    report.notes.emplace_back(
        "this Python does not have zeleak's module, so an array that it still referred to cannot be told from a lost "
        "one, and beside a daemon thread a few pass unchecked; pip install zeleak's wheel into it");
  }
  for (const ledger::Error& error : snapshot.errors) {
    if (snapshot.layers[index_of(layer_of(error.kind))] || error.seen.is_seen != 0) {
      report.findings.push_back(finding_of(error, snapshot, symbolizer));
    }
  }
  if (const auto [checked, unchecked, partial] = snapshot.launches; partial != 0) {
    report.notes.push_back(
        fmt::format("{} of {} kernel launches were checked for missing waits only in part: the accesses of a very "
                    "large launch, and the later launches from one line, are not all recorded",
                    partial, checked));
  }
  if (scope == Scope::all) add_memory(report, snapshot, symbolizer);
  report.notes.insert(report.notes.end(), symbolizer.troubles().begin(), symbolizer.troubles().end());
  return report;
}

Amount total_live(const ledger::Snapshot& snapshot) {
  Amount total;
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    if (layer_of(group.kind) == Layer::level_zero) total += {group.count, memory_of(group.kind, group.bytes)};
  }
  return total;
}

}  // namespace zeleak
