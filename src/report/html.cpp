// One page that needs no network: page.html, with the report in it as data. Its script shows that only as text.
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/gate.hpp"
#include "analysis/sites.hpp"
#include "os/descriptor.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "report/formats.hpp"
#include "report/json_stream.hpp"
#include "report/phrases.hpp"

namespace zeleak {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPage =
#include "page.html.inc"
    ;

// With no '<' left in it, the data can neither end its script element nor open a comment.
std::string as_data(const Json& json) { return fmt::format("{}", fmt::join(split(json.dump(), "<"), "\\u003c")); }

class SourceLines {
 public:
  // Empty if the file cannot be read here.
  std::string at(const Frame& frame) {
    constexpr std::size_t kLargestFile = std::size_t{8} << 20;
    constexpr std::size_t kLongestLine = 240;
    const auto [file, is_new] = files_.try_emplace(frame.file);
    try {
      if (is_new && std::filesystem::is_regular_file(frame.file)) {
        const std::string text = os::read_file(frame.file, kLargestFile);
        for (std::string_view line : split(text, "\n")) file->second.emplace_back(line);
      }
    } catch (const std::runtime_error&) {
      return "";
    }
    if (frame.line == 0 || frame.line > file->second.size()) return "";
    return printable(trimmed(file->second[frame.line - 1]).substr(0, kLongestLine));
  }

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

// Stacks share most of their frames, so the page has each frame once, and stacks are lists of indexes.
class FrameTable {
 public:
  Json indexes(const Stack& stack) {
    Json list = Json::array();
    for (const Frame& frame : stack) {
      const std::uint64_t offset = frame.file.empty() ? frame.offset : 0;
      const auto [entry, is_new] =
          known_.try_emplace({frame.function, frame.file, frame.line, frame.module, offset}, rows_.size());
      if (is_new) {
        const bool own = runtime_of(frame).empty();
        rows_.push_back(as_data({{"name", frame.function.empty() ? "" : function_of(frame)},
                                 {"place", place_of(frame)},
                                 {"own", own},
                                 {"source", own ? sources_.at(frame) : ""}}));
      }
      list.push_back(entry->second);
    }
    return list;
  }

  [[nodiscard]] const std::vector<std::string>& rows() const { return rows_; }

 private:
  // The keys point into the report.
  std::map<std::tuple<std::string_view, std::string_view, unsigned, std::string_view, std::uint64_t>, std::size_t>
      known_;
  std::vector<std::string> rows_;
  SourceLines sources_;
};

Json row_of(const Finding& finding, const Report& report, FrameTable& frames) {
  std::vector<std::string> remarks;
  if (const std::string where = whereabouts(finding, report); !where.empty()) remarks.push_back(where);
  if (finding.suppressed) remarks.push_back("suppressed by " + printable(finding.suppressed_by));
  if (finding.in_baseline) remarks.emplace_back("in the baseline");
  if (finding.parent) {
    remarks.push_back((finding.held ? "held by: " : "leaked with its parent: ") +
                      headline(report.findings[*finding.parent]));
  }
  if (!finding.detail.empty()) remarks.push_back(printable(finding.detail));
  if (finding.injected) remarks.push_back("reproduce: " + printable(finding.injected->command));
  Json related = Json::array();
  const auto relate = [&](const std::string& title, const Stack& stack) {
    related.push_back(Json::array({title, frames.indexes(stack)}));
  };
  for (const auto& [title, stack] : finding.related) relate(heading_of(title, finding), stack);
  if (finding.injected) relate("the call that was made to fail", finding.injected->stack);
  return {{"type", name_of(finding.type)},
          {"severity", name_of(severity_of(finding.type))},
          {"open", finding.is_open_culprit()},
          {"headline", headline(finding)},
          {"call", printable(finding.function)},
          {"origin", origin_of(finding.stack)},
          {"count", finding.amount.count},
          {"bytes", memory_of(finding.kind, finding.amount.bytes)},
          {"remarks", remarks},
          {"stack", frames.indexes(finding.stack)},
          {"related", std::move(related)}};
}

}  // namespace

void write_html(std::ostream& out, const Report& report, const Options& /*options*/) {
  Json data = {{"verdict", name_of(report.verdict)},
               {"summary", summary(report)},
               {"table", table_of(report)},
               {"remarks", Json::array()},
               {"timelines", Json::array()}};
  for (const std::string& gap : report.gaps) data["remarks"].push_back("Incomplete: " + printable(gap));
  for (const std::string& line : pool_lines(report)) data["remarks"].push_back(line);
  for (const std::string& note : report.notes) data["remarks"].push_back(printable(note));
  if (report.program && report.program->is_failure()) {
    data["remarks"].push_back("The command " + ending_words(*report.program));
  }
  for (const Process& process : report.processes) {
    Json points;
    for (const Moment& moment : process.timeline) {
      points.push_back({moment.milliseconds, moment.live.count, moment.live.bytes});
    }
    if (!points.empty()) data["timelines"].push_back({{"name", name_of(process)}, {"points", std::move(points)}});
  }
  const auto halves = split(kPage, "@DATA@");
  out << halves.front() << left_open(as_data(data)) << R"(,"findings":[)";
  FrameTable frames;
  Separator between_findings;
  for (const Finding& finding : report.findings) out << between_findings << as_data(row_of(finding, report, frames));
  out << R"(],"frames":[)";
  Separator between_frames;
  for (const std::string& row : frames.rows()) out << between_frames << row;
  out << "]}" << halves.back();
}

}  // namespace zeleak
