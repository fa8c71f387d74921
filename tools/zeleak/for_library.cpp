// What libzeleak.so asks of `zeleak report`, about the ledger that it hands over. protocol.hpp lists the requests.
#include <fmt/core.h>
#include <unistd.h>

#include "analysis/from_snapshot.hpp"
#include "analysis/memory.hpp"
#include "analysis/merger.hpp"
#include "analysis/sites.hpp"
#include "delivery.hpp"
#include "invocation.hpp"
#include "ledgers.hpp"
#include "os/text.hpp"
#include "preparation.hpp"
#include "protocol.hpp"
#include "report/memory_phrases.hpp"
#include "report/python_answer.hpp"
#include "report/rankings.hpp"
#include "report/text.hpp"

namespace zeleak::command {
namespace {

Report merged_report(const ledger::Snapshot& snapshot, const Options& options, Scope scope = Scope::all) {
  Symbolizer symbolizer(options);
  Merger merger;
  merger.add(report_of(snapshot, ending_of(snapshot), symbolizer, scope));
  return std::move(merger).finish();
}

ledger::Period period_in(std::string_view marks) {
  const auto ends = split(marks, ":");
  return {number_in<std::uint32_t>(ends.front()).value_or(0),
          number_in<std::uint32_t>(ends.back()).value_or(UINT32_MAX)};
}

Report live_objects(const Options& options, Scope scope, std::string_view marks = "") {
  ledger::Snapshot snapshot = ledger::read_snapshot(kRequestLedgerFd, period_in(marks));
  snapshot.errors.clear();
  Report report = merged_report(snapshot, options, scope);
  mark_allocators(report, options.alloc_fn);
  return report;
}

int report_at_exit(Gate gate, bool lacks_rank, const std::string& directory) {
  // SARIF's paths are relative to it. All others are absolute, so it does no harm if it has gone.
  [[maybe_unused]] const int moved = chdir(directory.c_str());
  const ledger::Snapshot snapshot = ledger::read_snapshot(kRequestLedgerFd, {}, ledger::Extent::past);
  Report report = merged_report(snapshot, gate.options);
  judge(report, gate);
  gate.options.error_exitcode = kStatusFindings;
  TextStyle style = text_style(gate.options);
  style.summary_when_silent = false;
  const bool is_idle = report.verdict == Verdict::idle;
  const int status = deliver(report, is_idle ? [](std::ostream& /*out*/) {} : text_of(report, style), gate.options,
                             {SharedNames::of(snapshot.process.pid, lacks_rank)});
  return is_idle && status == kStatusIncomplete ? 0 : status;  // a process with no Level Zero work is left alone
}

// What the program owns, whether or not it has a rule, a baseline or zeleak_ignore for it.
void count_since(const Options& options, std::string_view mark) {
  Report report = live_objects(options, Scope::programs_own, mark);
  judge(report, {options});
  std::uint64_t count = 0;
  for (const Finding& finding : report.findings) {
    if (!finding.is_held() && (finding.is_open() || finding.suppressed_by == kIgnoredByCall)) {
      count += finding.amount.count;
    }
  }
  fmt::print("{}\n", count);
}

TextStyle style_on_stderr(const Gate& gate) {
  return {.colour = wants_colour(STDERR_FILENO),
          .all_frames = gate.options.all_frames,
          .most_findings = gate.options.max_findings};
}

Report judged_errors(const Gate& gate, const std::function<bool(const ledger::Error&)>& is_wanted) {
  ledger::Snapshot snapshot = ledger::read_snapshot(kRequestLedgerFd, {0, 0});
  snapshot.groups.clear();
  std::erase_if(snapshot.errors, std::not_fn(is_wanted));
  Report report = merged_report(snapshot, gate.options, Scope::programs_own);
  judge(report, gate);
  return report;
}

void report_errors_since(const Gate& gate, std::string_view marks) {
  Report report =
      judged_errors(gate, [&](const ledger::Error& error) { return period_in(marks).contains(error.mark); });
  drop_findings(report.findings, std::not_fn(&Finding::fails_gate));
  os::write_all(STDERR_FILENO, findings_text(report, style_on_stderr(gate)));
  fmt::print("{}\n", report.findings.size());
}

void describe_error(const Gate& gate, std::string_view which) {
  const Report report = judged_errors(gate, [&](const ledger::Error& error) {
    return which == fmt::format("{}:{}:{}:{}", name_of(error.type), index_of(error.function), error.stack,
                                error.seen.kernel_stack);
  });
  const auto open = std::ranges::find_if(report.findings, &Finding::is_open);
  if (open != report.findings.end()) {
    fmt::print("{}", finding_text(*open, report, {.all_frames = gate.options.all_frames})
                         .substr(std::string_view("zeleak: ").size()));
  }
}

Report judged_objects(Gate gate, std::string_view marks) {
  Report report = live_objects(gate.options, Scope::programs_own, marks);
  gate.options.fail_on_blocks = true;
  judge(report, gate);
  return report;
}

void describe_watched_sites(const Options& options) {
  constexpr std::size_t kMostSites = 8;
  const ledger::Snapshot snapshot = ledger::read_snapshot(kRequestLedgerFd, {0, 0}, ledger::Extent::memory);
  Symbolizer symbolizer(options);
  Report report{.findings = {{.holders = users_of(snapshot.watched, snapshot, symbolizer)}}};
  mark_allocators(report, options.alloc_fn);
  for (const std::string& line : user_lines(report.findings.front().holders, kMostSites)) fmt::print("{}\n", line);
}

void report_since(const Gate& gate, std::string_view marks) {
  const Report report = judged_objects(gate, marks);
  os::write_all(STDERR_FILENO, findings_text(report, style_on_stderr(gate)));
  std::uint64_t open = 0;
  for (const Finding& finding : report.findings) open += finding.is_open_and_unheld() ? finding.amount.count : 0;
  fmt::print("{}\n", open);
}

}  // namespace

int report_for_library(const Invocation& invocation) {
  const PatternFacts facts = pattern_facts(getpid(), "zeleak");
  const std::string_view whole = invocation.for_library;
  const std::string_view name = whole.substr(0, whole.find(':'));
  const std::string argument(whole.substr(std::min(name.size() + 1, whole.size())));
  if (name == request::kExit || name == request::kExitWithoutRank) {
    return report_at_exit(prepare_gate(invocation.settings, facts), name == request::kExitWithoutRank, argument);
  }
  const auto run_dir = variable(facts.environment, kRunDirVariable);
  Gate gate = prepare_gate(run_dir ? load_gate_settings(*run_dir) : invocation.settings, facts);
  gate.options.max_peak.reset();  // these requests are about other things
  if (name == request::kSince) {
    report_since(gate, argument);
  } else if (name == request::kSites) {
    fmt::print("{}", answer_for_python(judged_objects(gate, argument), gate.options));
  } else if (name == request::kWatched) {
    describe_watched_sites(gate.options);
  } else if (name == request::kCount) {
    count_since(gate.options, argument);
  } else if (name == request::kErrorsSince) {
    report_errors_since(gate, argument);
  } else if (name == request::kError) {
    describe_error(gate, argument);
  } else if (name == request::kLargest) {
    constexpr std::size_t kSites = 5;
    fmt::print("{}", rankings(live_objects(gate.options, Scope::all), kSites, ""));
  } else if (name != request::kCheck) {
    throw OptionError("libzeleak.so and the zeleak command are of different versions");
  }
  return 0;
}

}  // namespace zeleak::command
