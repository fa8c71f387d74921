// The formats that go to files. Each is a function from a judged report to bytes, in a file of its own. They write
// as they go, a finding at a time: the whole of a file can be several times the size of the report.
#pragma once

#include <ostream>

#include "analysis/findings.hpp"
#include "options/options.hpp"

namespace zeleak {

// Of the JSON report; schema/report.schema.json describes it.
inline constexpr int kSchemaVersion = 1;

using Format = void(std::ostream& out, const Report& report, const Options& options);

Format write_json;
Format write_junit;
// Source files under the working directory get relative paths.
Format write_sarif;
Format write_html;
Format write_folded;
Format write_suppressions;

}  // namespace zeleak
