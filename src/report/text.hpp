// The report for people.
#pragma once

#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "analysis/findings.hpp"

namespace zeleak {

struct TextStyle {
  bool colour = false;
  bool single_run = true;           // false: no table, and not how each process ended
  bool summary_when_silent = true;  // false: a run with nothing to say prints only the table
  bool table = true;
  bool all_frames = false;
  std::size_t most_findings = 0;  // 0 is all
};

void write_text(std::ostream& out, const Report& report, const TextStyle& style);

// The open findings alone.
std::string findings_text(const Report& report, const TextStyle& style);

// One finding with its stacks, and with nothing folded into it.
std::string finding_text(const Finding& finding, const Report& report, const TextStyle& style = {});

}  // namespace zeleak
