#include "preload/exit/bare_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "api/balance_table.hpp"
#include "ownership/ownership.hpp"

namespace zeleak::preload {
namespace {

// The offsets are those of the calls, as addr2line wants them.
std::string frames(const ledger::Snapshot& snapshot, ledger::Ref stack) {
  std::string text;
  int number = 0;
  for (const ledger::ModuleFrame& frame : snapshot.stacks.at(stack).native) {
    const std::string module = frame.module ? snapshot.modules[*frame.module].path + "+" : "";
    text += fmt::format("    #{:<2} {}{:#x}\n", number++, module, frame.offset - 1);
  }
  for (const ledger::SourceFrame& frame : snapshot.stacks.at(stack).python) {
    text += fmt::format("    Python: {} {}:{}\n", frame.function, frame.file, frame.line);
  }
  return text;
}

}  // namespace

std::vector<const ledger::ObjectGroup*> bare_leaks(const ledger::Snapshot& snapshot) {
  const std::vector<ownership::Holding> holdings = ownership::holdings_in(snapshot);
  std::vector<const ledger::ObjectGroup*> leaks;
  for (std::size_t i = 0; i < holdings.size(); ++i) {
    const ledger::ObjectGroup& group = snapshot.groups[i];
    const Ownership ownership = holdings[i].ownership;
    const bool is_leak = ownership == Ownership::leaked || ownership == Ownership::beside_daemon ||
                         (ownership == Ownership::kept && snapshot.exit_status);
    if (is_leak && !group.is_outside && snapshot.layers[index_of(layer_of(group.kind))]) leaks.push_back(&group);
  }
  return leaks;
}

std::string bare_table(const ledger::Snapshot& snapshot) {
  Balance balance{snapshot.counters.calls, snapshot.counters.logs};
  for (const ledger::ObjectGroup& group : snapshot.groups) {
    if (!group.ignored) balance.leaked[index_of(group.kind)] += group.count;
  }
  return balance_table(balance);
}

std::string bare_findings(const ledger::Snapshot& snapshot) {
  std::string text;
  for (const ledger::Error& error : snapshot.errors) {
    text += fmt::format("\nzeleak: {}: {} x {}, in {}\n{}", name_of(error.type), error.count, noun_of(error.kind),
                        title_of(error.function), frames(snapshot, error.stack));
  }
  for (const ledger::ObjectGroup* leak : bare_leaks(snapshot)) {
    const ledger::ObjectGroup& group = *leak;
    if (group.ignored) continue;
    text += fmt::format("\nzeleak: leak of {} x {}, {} bytes, from {}\n{}", group.count, noun_of(group.kind),
                        group.bytes, title_of(group.function), frames(snapshot, group.stack));
  }
  for (const ledger::FailedAllocation& failed_allocation : snapshot.failed_allocations) {
    if (failed_allocation.failures == failed_allocation.made_good) continue;
    text += fmt::format("\nzeleak: out-of-memory: {} bytes, in {}\n{}", failed_allocation.bytes,
                        title_of(failed_allocation.site.function), frames(snapshot, failed_allocation.site.stack));
  }
  for (const ledger::DevicePeak& peak : snapshot.peaks) {
    if (peak.device != ledger::kNoDevice) {
      text += fmt::format("zeleak: peak on device {}: {} bytes\n", peak.device, peak.bytes);
    }
  }
  for (const std::string& gap : snapshot.gaps) text += fmt::format("zeleak: incomplete: {}\n", gap);
  for (const std::string& remark : snapshot.notes) text += fmt::format("zeleak: note: {}\n", remark);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter >= 0x7f; }, '?');
  return without_upper_case_leak(std::move(text));
}

}  // namespace zeleak::preload
