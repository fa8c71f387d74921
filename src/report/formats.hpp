// The formats that go to files. Each is a function from a judged report to bytes, in a file of its own.
#pragma once

#include <string>

#include "analysis/findings.hpp"
#include "options/options.hpp"

namespace zeleak {

// Of the JSON report; schema/report.schema.json describes it.
inline constexpr int kSchemaVersion = 1;

std::string json_report(const Report& report, const Options& options);
std::string junit_report(const Report& report, const Options& options);
// Source files under the working directory get relative paths.
std::string sarif_report(const Report& report, const Options& options);
std::string html_report(const Report& report, const Options& options);
std::string folded_report(const Report& report, const Options& options);
std::string suppressions_file(const Report& report, const Options& options);

}  // namespace zeleak
