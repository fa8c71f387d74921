// From findings to a verdict, and from a verdict to an exit status.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/findings.hpp"
#include "options/options.hpp"
#include "options/rules.hpp"

namespace zeleak {

// The options with the files that they name already read, so that a bad one is refused before any program runs.
struct Gate {
  Options options;
  std::vector<Rule> rules;
  std::optional<Report> baseline;
};

Criteria criteria_in(const Options& options);

// Applies the rules and the baseline, marks the findings that fail, and sets the verdict.
void judge(Report& report, const Gate& gate);

int exit_status(const Report& report, const Options& options);

std::string_view name_of(Verdict verdict);

}  // namespace zeleak
