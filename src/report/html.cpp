// One page that needs no network: the files in page/, with the report in it as data. Its script shows that only as
// text.
#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "analysis/gate.hpp"
#include "analysis/sites.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "report/access_phrases.hpp"
#include "report/crash_phrases.hpp"
#include "report/formats.hpp"
#include "report/hints.hpp"
#include "report/json_stream.hpp"
#include "report/memory_phrases.hpp"
#include "report/phrases.hpp"

namespace zeleak {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPage =
#include "page.html.inc"
    ;

// With no '<' left in it, the data can neither end its script element nor open a comment.
std::string as_data(const Json& json) { return fmt::format("{}", fmt::join(split(json.dump(), "<"), "\\u003c")); }

// Stacks share most of their frames, so the page has each frame once, and stacks are lists of indexes.
class FrameTable {
 public:
  Json indexes(const Stack& stack) {
    Json list = Json::array();
    for (const Frame& frame : stack) {
      const std::uint64_t offset = frame.file.empty() ? frame.offset : 0;
      const auto [entry, is_new] = known_.try_emplace(
          {frame.function, frame.file, frame.line, frame.module, offset, frame.source}, rows_.size());
      if (is_new) {
        const std::string_view runtime = runtime_of(frame);
        rows_.push_back(as_data({{"name", frame.function.empty() ? "" : function_of(frame)},
                                 {"place", place_of(frame)},
                                 {"line", frame.line},
                                 {"kernel", frame.language == Language::kernel},
                                 {"runtime", runtime},
                                 {"package", printable(package_of(frame))},
                                 {"source", trimmed(source_of(frame))}}));
      }
      list.push_back(entry->second);
    }
    return list;
  }

  [[nodiscard]] const std::vector<std::string>& rows() const { return rows_; }

 private:
  std::map<std::tuple<std::string_view, std::string_view, unsigned, std::string_view, std::uint64_t, std::string_view>,
           std::size_t>
      known_;
  std::vector<std::string> rows_;
};

// "file:line", for an editor or a bug report.
std::string full_place_of(const Stack& stack) {
  const Frame* frame = user_frame(stack);
  if (frame == nullptr) return "";
  return frame->file.empty() ? place_of(*frame) : fmt::format("{}:{}", printable(frame->file), frame->line);
}

Json row_of(const MemoryUser& user, FrameTable& frames) {
  const bool is_used = user.usage == Usage::used;
  return {{"what", what_of(user)},
          {"call", is_used ? printable(user.function) : what_of(user)},
          {"origin", is_used ? origin_of(user) : ""},
          {"count", user.amount.count},
          {"bytes", user.amount.bytes},
          {"stack", frames.indexes(user.stack)}};
}

Json rows_of(std::span<const MemoryUser> users, FrameTable& frames) {
  Json rows = Json::array();
  for (const MemoryUser& user : users) rows.push_back(row_of(user, frames));
  return rows;
}

Json row_of(const Finding& finding, const Report& report, FrameTable& frames) {
  std::vector<std::string> remarks;
  if (const std::string where = whereabouts(finding, report); !where.empty()) remarks.push_back(where);
  if (finding.is_suppressed()) remarks.push_back("suppressed by " + printable(finding.suppressed_by));
  if (finding.is_in_baseline()) remarks.emplace_back("in the baseline");
  if (const std::string work_items = work_items_of(finding); !work_items.empty()) remarks.push_back(work_items);
  if (!finding.detail.empty()) remarks.push_back(printable(finding.detail));
  if (finding.injected) remarks.push_back("reproduce: " + printable(finding.injected->command));
  Json related = Json::array();
  const auto relate = [&](const std::string& title, const Stack& stack) {
    related.push_back(Json::array({title, frames.indexes(stack)}));
  };
  for (const auto& [title, stack] : finding.related) relate(heading_of(title, finding), stack);
  if (finding.injected) relate("the call that was made to fail", finding.injected->stack);
  const auto under = shown_under(finding, report);
  return {{"type", finding.live_when_ended ? "live" : name_of(finding.type)},
          {"severity", finding.live_when_ended || finding.is_only_live() ? "live" : name_of(finding.severity())},
          {"urgency", urgency_of(finding)},
          {"blamed", finding.stack.empty() ? 0 : user_frame(finding.stack) - finding.stack.data()},
          {"heldBy", holder_words(finding)},
          {"hint", finding.is_open() ? hint_for(finding) : ""},
          {"open", finding.is_open_and_unheld()},
          {"held", finding.is_held()},
          {"under", under ? Json(*under) : Json()},
          {"headline", headline(finding)},
          {"call", printable(finding.function)},
          {"origin", origin_of(finding.stack)},
          {"place", full_place_of(finding.stack)},
          {"count", finding.amount.count},
          {"bytes", memory_of(finding.kind, finding.amount.bytes)},
          {"remarks", remarks},
          {"holders", rows_of(finding.holders, frames)},
          {"stack", frames.indexes(finding.stack)},
          {"related", std::move(related)}};
}

Json timeline_of(const Process& process) {
  Json timeline = {
      {"name", name_of(process)}, {"peak", process.peak.value_or(Amount{}).bytes}, {"bands", Json::array()}};
  for (const Moment& moment : process.timeline) {
    timeline["points"].push_back({moment.milliseconds, moment.live.count, moment.live.bytes});
  }
  for (const auto& [site, bytes] : process.bands) {
    const std::string name = site.usage == Usage::used ? origin_and_caller_of(site.stack) : what_of(site);
    timeline["bands"].push_back({{"name", name}, {"bytes", bytes}});
  }
  return timeline;
}

}  // namespace

void write_html(std::ostream& out, const Report& report, const Options& options) {
  const std::string trouble = trouble_with_run(report, options);
  const std::string crashes = fmt::format("{}", fmt::join(crash_lines(report), "; "));
  Json data = {{"verdict", name_of(report.verdict)},
               {"passed", trouble.empty() && report.verdict != Verdict::findings},
               {"trouble", crashes.empty() || !report.gaps.empty() ? trouble : crashes},
               {"summary", summary(report)},
               {"table", table_of(report)},
               {"remarks", pool_lines(report)},
               {"timelines", Json::array()},
               {"peaks", Json::array()}};
  for (const std::string& note : report.notes) data["remarks"].push_back("Note: " + printable(note));
  for (const std::string& words : missing_debug_info(report)) data["remarks"].push_back("Note: " + words);
  // Fewer samples show only where the run happened to be, and a line through them would contradict the exact peak.
  constexpr std::size_t kFewestSamples = 5;
  for (const Process& process : report.processes) {
    if (process.timeline.size() >= kFewestSamples) data["timelines"].push_back(timeline_of(process));
  }
  FrameTable frames;
  for (const PeakOf& highest : highest_peaks(report)) {
    data["peaks"].push_back({{"name", headline(highest, report)}, {"sites", rows_of(highest.peak->sites, frames)}});
  }
  const auto halves = split(kPage, "@DATA@");
  out << halves.front() << left_open(as_data(data)) << R"(,"findings":[)";
  Separator between_findings;
  for (const Finding& finding : report.findings) out << between_findings << as_data(row_of(finding, report, frames));
  out << R"(],"frames":[)";
  Separator between_frames;
  for (const std::string& row : frames.rows()) out << between_frames << row;
  out << "]}" << halves.back();
}

}  // namespace zeleak
