// Holding a report against an earlier one.
#pragma once

#include <vector>

#include "analysis/findings.hpp"

namespace zeleak {

// Marks the findings that have not grown since the baseline, and lists those of the baseline that have gone.
// Findings are compared by fingerprint, in total count and total bytes.
void apply_baseline(Report& report, const Report& baseline);

// If only one of the two has Python's frames, takes them out, so that the same sites look the same.
void match_languages(Report& one, Report& other);

// For each site that grew, a finding with only its gain. A site is compared with the same lines in `before`, or, if
// those are not there, with what is left there under its fingerprint.
std::vector<Finding> gains(const std::vector<Finding>& before, const std::vector<Finding>& after);

}  // namespace zeleak
