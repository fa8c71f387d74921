#include "analysis/gate.hpp"

#include <algorithm>

#include "analysis/comparison.hpp"
#include "analysis/suppressions.hpp"
#include "protocol.hpp"

namespace zeleak {

Criteria criteria_in(const Options& options) {
  return {options.fail_on, options.allow_idle, options.default_suppressions};
}

void judge(Report& report, const Gate& gate) {
  report.criteria = criteria_in(gate.options);
  if (gate.options.default_suppressions) apply_built_in_rules(report);
  apply_rules(report, gate.rules);
  if (gate.baseline) apply_baseline(report, *gate.baseline);
  for (Finding& finding : report.findings) {
    finding.fails_gate = finding.is_open() && gate.options.fail_on[index_of(finding.type)];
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
