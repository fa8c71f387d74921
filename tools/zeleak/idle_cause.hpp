#pragma once

#include <string>

#include "analysis/findings.hpp"

namespace zeleak::command {

// If nothing was traced, adds a note with the likeliest reason.
void explain_if_idle(Report& report, const std::string& program);

}  // namespace zeleak::command
