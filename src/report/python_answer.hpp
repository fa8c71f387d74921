// What the Python package is told about live objects. Both sides are of one release, so the form may change freely.
#pragma once

#include <string>

#include "analysis/findings.hpp"
#include "options/options.hpp"

namespace zeleak {

// A JSON object: the findings as `text`, as `sites`, and as a stored `report`.
std::string answer_for_python(Report report, const Options& options);

}  // namespace zeleak
