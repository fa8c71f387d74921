// Applying suppression rules, and writing them.
#pragma once

#include <span>
#include <vector>

#include "analysis/findings.hpp"
#include "options/rules.hpp"

namespace zeleak {

// Marks findings as suppressed, and lists in the report what each rule did.
void apply_rules(Report& report, std::span<const Rule> rules);

// Removes what known runtimes do on purpose. It is nothing that a user could mend, so it is not listed.
void apply_built_in_rules(Report& report);

// Rules that would suppress every open finding, and no further object.
std::vector<Rule> rules_that_silence(const Report& report);

}  // namespace zeleak
