// The built-in rules: what known runtimes and libraries do on purpose. docs/suppressions.md lists them.
#pragma once

#include "analysis/findings.hpp"

namespace zeleak {

// Suppresses the objects that libraries keep, each with its reason. A warning that no user could mend is removed.
void apply_built_in_rules(Report& report);

}  // namespace zeleak
