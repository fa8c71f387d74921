// What to do about a finding. There is a hint only where the facts support one.
#pragma once

#include <string>
#include <vector>

#include "analysis/findings.hpp"

namespace zeleak {

// One line, safe to show on a terminal; or nothing.
std::string hint_for(const Finding& finding);

// A sentence for each of the user's binaries that is blamed and has no lines.
std::vector<std::string> missing_debug_info(const Report& report);

}  // namespace zeleak
