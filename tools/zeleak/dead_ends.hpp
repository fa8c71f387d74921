// Why a run traced nothing, or failed before it got going, and what to do next.
#pragma once

#include <string>
#include <vector>

#include "analysis/findings.hpp"
#include "options/options.hpp"

namespace zeleak::command {

// Adds a note if it knows.
void explain_dead_end(Report& report, const std::vector<std::string>& command, const Options& options);

}  // namespace zeleak::command
