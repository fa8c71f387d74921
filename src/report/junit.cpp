// JUnit XML: a test case for each finding, and one for the trace itself.
#include <fmt/format.h>

#include "analysis/gate.hpp"
#include "analysis/sites.hpp"
#include "analysis/unicode.hpp"
#include "report/formats.hpp"
#include "report/phrases.hpp"
#include "report/text.hpp"

namespace zeleak {
namespace {

// The text is printable already, so it has no character that XML forbids.
std::string xml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_markup = letter == '<' || letter == '>' || letter == '&' || letter == '"';
    escaped += is_markup ? fmt::format("&#{:d};", letter) : std::string(1, letter);
  }
  return escaped;
}

std::string element(std::string_view name, std::string_view message, std::string_view body) {
  return fmt::format("<{0} message=\"{1}\">{2}</{0}>", name, xml(message), xml(body));
}

// What fails the run although it is no finding.
std::string trouble_with_trace(const Report& report, const Options& options) {
  if (report.verdict == Verdict::incomplete) {
    return printable(fmt::format("incomplete: {}", fmt::join(report.gaps, "; ")));
  }
  if (report.verdict == Verdict::idle && !options.allow_idle) return "idle: nothing was traced";
  return report.program && report.program->is_failure() ? "the command " + ending_words(*report.program) : "";
}

}  // namespace

std::string junit_report(const Report& report, const Options& options) {
  const std::string trouble = trouble_with_trace(report, options);
  std::string cases = fmt::format("    <testcase classname=\"zeleak\" name=\"trace\">{}</testcase>\n",
                                  trouble.empty() ? "" : element("failure", trouble, trouble));
  std::size_t failures = trouble.empty() ? 0 : 1;
  std::size_t skipped = 0;
  for (const Finding& finding : report.findings) {
    std::string outcome = fmt::format("<system-out>{}</system-out>", xml(finding_text(finding, report)));
    if (finding.fails_gate) {
      outcome = element("failure", headline(finding), finding_text(finding, report));
      ++failures;
    } else if (!finding.is_open()) {
      outcome = element(
          "skipped", finding.suppressed ? "suppressed by " + printable(finding.suppressed_by) : "in the baseline", "");
      ++skipped;
    }
    const Frame* frame = user_frame(finding.stack);
    const std::string place = frame == nullptr || frame->file.empty()
                                  ? ""
                                  : fmt::format(R"( file="{}" line="{}")", xml(printable(frame->file)), frame->line);
    const std::string name = fmt::format("{} in {}", noun_of(finding), origin_of(finding.stack));
    cases += fmt::format("    <testcase classname=\"zeleak.{}\" name=\"{}\"{}>{}</testcase>\n", name_of(finding.type),
                         xml(name), place, outcome);
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="{0}" failures="{1}" errors="0">
  <testsuite name="zeleak" tests="{0}" failures="{1}" errors="0" skipped="{2}">
{3}  </testsuite>
</testsuites>
)",
                     report.findings.size() + 1, failures, skipped, cases);
}

}  // namespace zeleak
