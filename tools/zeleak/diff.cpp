// zeleak diff
#include <fmt/core.h>
#include <unistd.h>

#include "analysis/comparison.hpp"
#include "analysis/merger.hpp"
#include "analysis/sites.hpp"
#include "api/balance_table.hpp"
#include "delivery.hpp"
#include "interruption.hpp"
#include "invocation.hpp"
#include "os/unicode.hpp"
#include "preparation.hpp"
#include "report/json_reader.hpp"
#include "report/memory_phrases.hpp"
#include "report/phrases.hpp"
#include "report/rankings.hpp"
#include "report/text.hpp"

namespace zeleak::command {

int diff(const Invocation& invocation) {
  if (invocation.operands.size() != 2) throw OptionError("diff needs two JSON reports: zeleak diff OLD.json NEW.json");
  Gate gate = prepare_gate(invocation.settings, pattern_facts(getpid(), "zeleak"));
  gate.options.fail_on.set();  // whatever grew is a finding
  gate.options.fail_on_blocks = true;

  check_inputs_are_spared(invocation.operands, gate.options);
  end_on_interruption();

  Report before = read_json_report(invocation.operands[0]);
  Report after = read_json_report(invocation.operands[1]);
  // An object of a layer that the older run did not trace may have been there all along.
  drop_findings(after.findings,
                [&](const Finding& finding) { return !before.layers[index_of(layer_of(finding.kind))]; });
  match_languages(before, after);
  for (Report* each : {&before, &after}) mark_allocators(*each, gate.options.alloc_fn);
  const std::string peaks = peak_changes(before, after);
  after.findings = gains(before.findings, after.findings);
  after.program.reset();  // how it ended is no gain
  Merger merger;
  merger.add(std::move(after));
  for (const std::string& gap : before.gaps) merger.add_gap(gap);
  Report report = std::move(merger).finish();
  judge(report, gate);

  constexpr std::size_t kSites = 20;
  const auto grown = static_cast<std::uint64_t>(std::ranges::count_if(report.findings, &Finding::is_open_and_unheld));
  std::string text = fmt::format("zeleak: {} grew from {} to {}\n{}{}", grown == 0 ? "nothing" : counted(grown, "site"),
                                 printable(invocation.operands[0]), printable(invocation.operands[1]),
                                 rankings(report, kSites, "+"), findings_text(report, text_style(gate.options)));
  text += peaks;
  for (const std::string& gap : report.gaps) text += fmt::format("zeleak: incomplete: {}\n", printable(gap));
  if (report.verdict == Verdict::idle) text += "zeleak: idle: nothing was traced in the newer report\n";
  return deliver(
      report, [&](std::ostream& out) { out << (grown == 0 ? without_upper_case_leak(text) : text); }, gate.options);
}

}  // namespace zeleak::command
