// Applying suppression rules, and writing them.
#pragma once

#include <span>
#include <vector>

#include "analysis/findings.hpp"
#include "options/rules.hpp"

namespace zeleak {

struct RuleEffects {
  // For each finding: whether these rules or zeleak_ignore cover it in its own right, not through what holds it.
  std::vector<bool> covered;
  // For each rule: the findings that it matched, but in a layer where they were more than its max.
  std::vector<std::vector<std::size_t>> excess;
};

// Marks findings as suppressed, and lists in the report what each rule did.
RuleEffects apply_rules(Report& report, std::span<const Rule> rules);

// A max that suits one layer is often passed in another. That is not worth saying if those objects are covered anyway.
void forget_harmless_excess(Report& report, const RuleEffects& effects);

// Rules that would suppress every open finding, and no further object.
std::vector<Rule> rules_that_silence(const Report& report);

}  // namespace zeleak
