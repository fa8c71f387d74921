// JUnit XML: a test case for each finding, and one for the trace itself.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "analysis/gate.hpp"
#include "analysis/sites.hpp"
#include "os/unicode.hpp"
#include "report/crash_phrases.hpp"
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

}  // namespace

void write_junit(std::ostream& out, const Report& report, const Options& options) {
  std::string trouble = trouble_with_run(report, options);
  std::vector<std::string> about_run = crash_lines(report);
  const auto fails_when_ended = [](const Finding& finding) { return finding.live_when_ended && finding.fails_gate(); };
  if (trouble.empty() && std::ranges::any_of(report.findings, fails_when_ended)) {
    trouble = about_run.empty() ? kLiveWhenEnded : about_run.front();
  }
  if (about_run.empty()) about_run.push_back(trouble);
  std::ranges::move(live_when_ended_lines(report), std::back_inserter(about_run));
  // What a leaked object holds is no test case of its own, and what a crash left is part of the one for the run.
  std::vector<std::reference_wrapper<const Finding>> cases;
  std::ranges::copy_if(report.findings, std::back_inserter(cases),
                       [](const Finding& finding) { return !finding.is_held() && !finding.live_when_ended; });
  const auto failures = std::ranges::count_if(cases, &Finding::fails_gate) + (trouble.empty() ? 0 : 1);
  out << fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="{0}" failures="{1}" errors="0">
  <testsuite name="zeleak" tests="{0}" failures="{1}" errors="0" skipped="{2}">
    <testcase classname="zeleak" name="trace">{3}</testcase>
)",
                     cases.size() + 1, failures, std::ranges::count_if(cases, std::not_fn(&Finding::is_open)),
                     trouble.empty() ? "" : element("failure", trouble, fmt::format("{}", fmt::join(about_run, "\n"))));

  std::map<std::pair<FindingType, std::string>, unsigned> uses_of_name;
  for (const Finding& finding : cases) {
    std::string outcome;
    if (finding.fails_gate()) {
      outcome = element("failure", headline(finding), finding_text(finding, report));
    } else if (finding.is_open()) {
      outcome = fmt::format("<system-out>{}</system-out>", xml(finding_text(finding, report)));
    } else {
      outcome = element(
          "skipped", finding.is_suppressed() ? "suppressed by " + printable(finding.suppressed_by) : "in the baseline",
          "");
    }
    const Frame* frame = user_frame(finding.stack);
    const std::string place = frame == nullptr || frame->file.empty()
                                  ? ""
                                  : fmt::format(R"( file="{}" line="{}")", xml(printable(frame->file)), frame->line);
    // GitLab keeps one test case of each name, and many sites go through one line.
    std::string name = fmt::format("{} in {}", noun_of(finding), origin_of(finding.stack));
    if (const unsigned use = ++uses_of_name[{finding.type, name}]; use > 1) name += fmt::format(" ({})", use);
    out << fmt::format("    <testcase classname=\"zeleak.{}\" name=\"{}\"{}>{}</testcase>\n", name_of(finding.type),
                       xml(name), place, outcome);
  }
  out << "  </testsuite>\n</testsuites>\n";
}

}  // namespace zeleak
