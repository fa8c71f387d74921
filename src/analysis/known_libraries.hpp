// The built-in rules, which say what known runtimes and libraries do on purpose. They are share/zeleak/default.supp.
#pragma once

#include "analysis/findings.hpp"
#include "options/rules.hpp"

namespace zeleak {

const std::vector<Rule>& built_in_rules();

// Suppresses the objects that libraries keep, each with its reason. An error that no user could mend is removed.
void apply_built_in_rules(Report& report);

}  // namespace zeleak
