#include "analysis/gate.hpp"

#include <algorithm>

#include "analysis/comparison.hpp"
#include "analysis/coverage.hpp"
#include "analysis/known_libraries.hpp"
#include "analysis/memory.hpp"
#include "analysis/merger.hpp"
#include "analysis/sites.hpp"
#include "analysis/suppressions.hpp"
#include "protocol.hpp"

namespace zeleak {

Criteria criteria_in(const Options& options) {
  return {options.fail_on,
          options.allow_idle,
          options.default_suppressions,
          options.fail_on_blocks,
          {options.alloc_fn.begin(), options.alloc_fn.end()}};
}

void judge(Report& report, const Gate& gate) {
  report.criteria = criteria_in(gate.options);
  if (report.layers.none()) report.layers = gate.options.layers;
  if (gate.options.max_peak) apply_max_peak(report, *gate.options.max_peak);
  mark_allocators(report, gate.options.alloc_fn);
  if (!gate.options.source) {  // a stored report may have it
    for_each_stack(report, [](Kind /*kind*/, Stack& stack) {
      for (Frame& frame : stack) frame.source = {};
    });
  }
  if (gate.options.default_suppressions) apply_built_in_rules(report);
  const RuleEffects effects = apply_rules(report, gate.rules);
  if (gate.baseline) {
    Report baseline = *gate.baseline;
    mark_allocators(baseline, gate.options.alloc_fn);
    apply_baseline(report, baseline);
  }
  cover_by_level_zero_objects(report, effects);
  cover_what_is_held(report);
  forget_harmless_excess(report, effects);
  join_paths(report.findings);

  for (Finding& finding : report.findings) {
    if (!finding.is_open()) continue;
    const bool fails = !finding.is_held() && (gate.options.fails_on(finding.type, finding.kind, finding.pool) ||
                                              gate.options.fails_on(finding.gate_type(), finding.kind, finding.pool));
    finding.status = fails ? Status::failing : Status::open;
  }

  if (!report.gaps.empty()) {
    report.verdict = Verdict::incomplete;
  } else if (!report.traced) {
    report.verdict = Verdict::idle;
  } else {
    report.verdict = std::ranges::any_of(report.findings, &Finding::fails_gate) ? Verdict::findings : Verdict::clean;
  }
}

int exit_status(const Report& report, const Options& options) {
  if (report.program && report.program->is_failure()) {
    return report.program->number + (report.program->how == Ending::How::signal ? kStatusSignalBase : 0);
  }
  if (report.verdict == Verdict::incomplete || (report.verdict == Verdict::idle && !options.allow_idle)) {
    return kStatusIncomplete;
  }
  return report.verdict == Verdict::findings ? static_cast<int>(options.error_exitcode) : 0;
}

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"clean", "findings", "idle", "incomplete"};
  return kNames[static_cast<std::size_t>(verdict)];
}

}  // namespace zeleak
