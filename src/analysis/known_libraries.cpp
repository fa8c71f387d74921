#include "analysis/known_libraries.hpp"

#include <algorithm>
#include <map>

#include "analysis/rule_index.hpp"

namespace zeleak {

const std::vector<Rule>& built_in_rules() {
  constexpr std::string_view kText =
#include "default.supp.inc"
      ;
  static const std::vector<Rule> rules = parse_rules(kText, "default.supp");
  return rules;
}

void apply_built_in_rules(Report& report) {
  RuleIndex index(report);
  for (const Rule& rule : built_in_rules()) {
    std::vector<Finding*> found;
    std::map<std::uint32_t, std::uint64_t> by_process;
    std::uint64_t most = 0;
    for (Finding& finding : report.findings) {
      if (finding.is_suppressed() || finding.is_held() || !index.matches(rule, finding)) continue;
      found.push_back(&finding);
      for (const Share& share : finding.shares) most = std::max(most, by_process[share.process] += share.count);
    }
    if (most > rule.max.value_or(most)) {
      report.rules.push_back({.rule = rule.text, .origin = rule.origin, .excess = most});
      continue;
    }
    for (Finding* finding : found) finding->suppress(std::string(kBuiltInRule) + rule.reason);
  }
  drop_findings(report.findings, [](const Finding& finding) {
    return finding.type != FindingType::leak && finding.suppressed_by.starts_with(kBuiltInRule);
  });
}

}  // namespace zeleak
