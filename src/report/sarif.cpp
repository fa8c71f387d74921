// SARIF 2.1.0, with each result located at the user's frame. Where GitHub's code scanning reads less than the standard
// allows, this keeps to what it reads.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/sites.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "report/formats.hpp"
#include "report/json_stream.hpp"
#include "report/phrases.hpp"

namespace zeleak {
namespace {

using Json = nlohmann::ordered_json;

std::string percent_encoded(std::string_view path) {
  std::string uri;
  for (const char letter : path) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("/-._~", {&letter, 1});
    uri += plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri;
}

// Viewers read [text](target) in a message as a link (section 3.11.6).
Json message(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ']' && text.substr(i + 1).starts_with('(')) plain += '\\';
    plain += text[i];
  }
  return {{"text", plain}};
}

// Code that was generated at run time is in no file.
bool is_in_a_file(const Frame& frame) { return !frame.file.empty() || !frame.module.empty(); }

// What to do about it, in the order of FindingType.
constexpr std::string_view kAdvice[] = {
    "Release the object on every path, or suppress it if it is kept on purpose.",
    "Give the object one owner, and clear its handle when it is released.",
    "Release the object after its last use.",
    "Free the pointer that the allocation returned.",
    "Release the children before their context, pool, module or queue.",
    "Use the context that the object was made in.",
    "Close what was opened from an IPC handle, and destroy or free what was created.",
    "Release only what this process created, and only once.",
    "Release the object before the process begins to exit.",
    "Bound the collection that holds these objects, or release them when they are done with.",
    "Check the result of the call that failed, before using what it should have made.",
    "Check the result of the call that failed, before waiting for what it should have made.",
    "Tell zeleak of a block only if the allocation succeeded, and name its pool.",
    "Tell zeleak of every free, and call zeleak_pool_reset when the pool drops all its blocks.",
    "Check the size and the offset, which are in bytes, against those of the allocation.",
    "Free the memory after the last kernel that is given it.",
    "Wait for the work, through its event, fence, list or queue, before the release.",
    "Release what holds the memory, or empty the pools that keep it idle.",
    "Hold less at once, starting with the sites that held most.",
    "Give kernels only GPU memory, and copy device memory to the host before reading it there.",
    "Write the memory before it is read, and check that the kernel that writes it covers all of it.",
    "Wait for the earlier command, or make the later one depend on its event.",
};
static_assert(std::size(kAdvice) == kFindingTypeCount);

Json rule_of(const FindingTypeRow& row) {
  const bool is_about_object = row.type != FindingType::growth && row.type != FindingType::crash &&
                               row.type != FindingType::hang && row.type != FindingType::peak;
  const std::string description =
      fmt::format("{}: {}{}.", row.name, is_about_object ? "an object was " : "", row.meaning);
  return {{"id", name_of(row.type)},
          {"shortDescription", message(row.meaning)},
          {"fullDescription", message(description)},
          {"help", message(fmt::format("{} {}", description, kAdvice[index_of(row.type)]))}};
}

// It follows the rules for the types.
constexpr std::string_view kLiveRule = "live-when-ended";

Json live_rule() {
  const std::string description = fmt::format("An object of a process that a signal killed was {}.", kLiveWhenEnded);
  return {{"id", kLiveRule},
          {"shortDescription", message(kLiveWhenEnded)},
          {"fullDescription", message(description)},
          {"help", message(description + " Fix the crash first. The program may still have been using the object.")}};
}

class Locations {
 public:
  Locations() {
    std::error_code ignored;
    root_ = (std::filesystem::current_path(ignored) / "").string();
  }

  [[nodiscard]] Json bases() const { return {{"SRCROOT", {{"uri", "file://" + percent_encoded(root_)}}}}; }

  [[nodiscard]] Json of(const Frame& frame) const {
    Json location = Json::object();
    const std::string_view path = frame.file.empty() ? frame.module : frame.file;
    if (!path.empty()) location["physicalLocation"]["artifactLocation"] = artifact(path);
    if (!frame.file.empty() && frame.line != 0) location["physicalLocation"]["region"]["startLine"] = frame.line;
    if (!frame.function.empty()) location["logicalLocations"].push_back({{"fullyQualifiedName", frame.function.str()}});
    return location;
  }

  // GitHub refuses the whole file if one result has no place in a file, so the program itself is the last resort.
  [[nodiscard]] Json of(const Finding& finding, const Report& report) const {
    const Frame* own = user_frame(finding.stack);
    const Frame* end = finding.stack.data() + finding.stack.size();
    // A kernel with no debug info is shown at its launch.
    if (own != nullptr && own->language == Language::kernel && own->file.empty()) {
      own = std::find_if(own + 1, end, [](const Frame& each) { return runtime_of(each).empty(); });
    }
    const auto* outer = std::find_if(own == nullptr ? finding.stack.data() : own, end, is_in_a_file);
    Frame frame{.module = "unknown"};
    if (outer != end) {
      frame = *outer;
    } else if (!finding.shares.empty()) {
      const std::vector<std::string>& command = report.processes[finding.shares.front().process].command;
      if (!command.empty() && !command.front().empty()) frame.module = command.front();
    }
    Json location = of(frame);
    if (!location["physicalLocation"].contains("region")) location["physicalLocation"]["region"]["startLine"] = 1;
    return location;
  }

  // Twice: GitHub shows only code flows, which run from the outermost frame inwards.
  void add_stack(Json& result, std::string_view title, const Stack& stack) const {
    if (stack.empty()) return;
    Json frames;
    Json steps = Json::array();
    for (const Frame& frame : stack) {
      Json location = of(frame);
      if (location.empty()) location["message"] = message(place_of(frame));
      frames.push_back({{"location", location}});
      location["message"] = message(frame.function.empty() ? place_of(frame) : function_of(frame));
      location.erase("logicalLocations");
      if (is_in_a_file(frame)) steps.push_back({{"location", std::move(location)}});
    }
    result["stacks"].push_back({{"message", message(title)}, {"frames", std::move(frames)}});
    if (steps.empty()) return;
    std::reverse(steps.begin(), steps.end());
    result["codeFlows"].push_back(
        {{"message", message(title)}, {"threadFlows", Json::array({Json{{"locations", std::move(steps)}}})}});
  }

 private:
  [[nodiscard]] Json artifact(std::string_view path) const {
    if (root_.size() > 1 && path.starts_with(root_)) {
      return {{"uri", percent_encoded(path.substr(root_.size()))}, {"uriBaseId", "SRCROOT"}};
    }
    return {{"uri", (path.starts_with('/') ? "file://" : "") + percent_encoded(path)}};
  }

  std::string root_;
};

Json result_of(const Finding& finding, const Report& report, const Locations& locations) {
  const std::string where = whereabouts(finding, report);
  const bool is_warning = !finding.fails_gate() && (finding.severity() == Severity::warning || finding.is_only_live());
  Json result = {{"ruleId", name_of(finding.type)},
                 {"ruleIndex", index_of(finding.type)},
                 {"level", is_warning ? "warning" : "error"},
                 {"message", message(headline(finding) + (where.empty() ? "" : ", " + where))},
                 {"partialFingerprints", {{"zeleak/v1", fingerprint(finding)}}}};
  if (finding.live_when_ended) {
    result.update({{"ruleId", kLiveRule}, {"ruleIndex", kFindingTypeCount}, {"level", "note"}});
  }
  result["locations"].push_back(locations.of(finding, report));
  locations.add_stack(result, finding.type == FindingType::leak ? "created" : "called", finding.stack);
  for (const auto& [title, stack] : finding.related) locations.add_stack(result, row_of(title).word, stack);
  if (finding.injected) locations.add_stack(result, "made to fail", finding.injected->stack);
  return result;
}

}  // namespace

void write_sarif(std::ostream& out, const Report& report, const Options& options) {
  Json driver = {{"name", "zeleak"}, {"version", ZELEAK_VERSION}};
  for (const FindingTypeRow& row : kFindingTypes) driver["rules"].push_back(rule_of(row));
  driver["rules"].push_back(live_rule());
  const std::string trouble = trouble_with_run(report, options);
  Json invocation = {{"executionSuccessful", trouble.empty()}};
  for (const std::string& words : crash_lines(report)) {
    invocation["toolExecutionNotifications"].push_back({{"level", "error"}, {"message", message(words)}});
  }
  if (!trouble.empty() && report.gaps.empty()) {
    invocation["toolExecutionNotifications"].push_back({{"level", "error"}, {"message", message(trouble)}});
  }
  for (const std::string& gap : report.gaps) {
    invocation["toolExecutionNotifications"].push_back({{"level", "error"}, {"message", message(printable(gap))}});
  }

  const Locations locations;
  const Json run = {{"tool", {{"driver", driver}}},
                    {"invocations", Json::array({invocation})},
                    {"originalUriBaseIds", locations.bases()}};
  out << R"({"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[)"
      << left_open(run.dump()) << R"(,"results":[)";
  Separator comma;
  for (const Finding& finding : report.findings) {
    // GitHub opens an alert for every result, whether it is marked as suppressed or not.
    if (finding.is_open_and_unheld()) out << comma << result_of(finding, report, locations).dump();
  }
  out << "]}]}\n";
}

}  // namespace zeleak
