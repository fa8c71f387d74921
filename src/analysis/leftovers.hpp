// What tests left live, in the report at the end of the run. Python frees most of it as it ends, so a baseline or rules
// that are written from that report would otherwise know nothing of it.
#pragma once

#include <vector>

#include "analysis/findings.hpp"

namespace zeleak {

// Each of `tests` is a report of one process. A site that still leaks at exit is in the report already.
void add_leftovers(Report& report, std::vector<Report> tests);

}  // namespace zeleak
