// SARIF 2.1.0, with each result located at the user's frame.
#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/sites.hpp"
#include "analysis/unicode.hpp"
#include "os/text.hpp"
#include "report/formats.hpp"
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

class Locations {
 public:
  Locations() {
    std::error_code ignored;
    root_ = (std::filesystem::current_path(ignored) / "").string();
  }

  [[nodiscard]] Json bases() const { return {{"SRCROOT", {{"uri", "file://" + percent_encoded(root_)}}}}; }

  [[nodiscard]] Json of(const Frame& frame) const {
    Json location = Json::object();
    const std::string& path = frame.file.empty() ? frame.module : frame.file;
    if (!path.empty()) location["physicalLocation"]["artifactLocation"] = artifact(path);
    if (!frame.file.empty() && frame.line != 0) location["physicalLocation"]["region"]["startLine"] = frame.line;
    if (!frame.function.empty()) location["logicalLocations"].push_back({{"fullyQualifiedName", frame.function}});
    return location;
  }

  void add_stack(Json& result, std::string_view title, const Stack& stack) const {
    if (stack.empty()) return;
    Json frames;
    for (const Frame& frame : stack) frames.push_back({{"location", of(frame)}});
    result["stacks"].push_back({{"message", message(title)}, {"frames", std::move(frames)}});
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
  const bool is_warning = !finding.fails_gate && severity_of(finding.type) == Severity::warning;
  Json result = {{"ruleId", name_of(finding.type)},
                 {"ruleIndex", index_of(finding.type)},
                 {"level", is_warning ? "warning" : "error"},
                 {"message", message(headline(finding) + (where.empty() ? "" : ", " + where))},
                 {"partialFingerprints", {{"zeleak/v1", fingerprint(finding)}}}};
  if (const Frame* frame = user_frame(finding.stack)) result["locations"].push_back(locations.of(*frame));
  locations.add_stack(result, finding.type == FindingType::leak ? "created" : "called", finding.stack);
  locations.add_stack(result, "created", finding.created_stack);
  locations.add_stack(result, "destroyed", finding.destroyed_stack);
  if (finding.injected) locations.add_stack(result, "made to fail", finding.injected->stack);
  if (!finding.is_open()) {
    result["suppressions"].push_back(
        {{"kind", "external"},
         {"justification", finding.suppressed ? printable(finding.suppressed_by) : "in the baseline"}});
  }
  return result;
}

}  // namespace

std::string sarif_report(const Report& report, const Options& options) {
  Json driver = {{"name", "zeleak"}, {"version", ZELEAK_VERSION}};
  for (const FindingTypeRow& row : kFindingTypes) {
    driver["rules"].push_back({{"id", name_of(row.type)}, {"shortDescription", message(row.meaning)}});
  }
  const bool blind = report.verdict == Verdict::incomplete || (report.verdict == Verdict::idle && !options.allow_idle);
  Json invocation = {{"executionSuccessful", !blind}};
  for (const std::string& gap : report.gaps) {
    invocation["toolExecutionNotifications"].push_back({{"level", "error"}, {"message", message(printable(gap))}});
  }

  const Locations locations;
  Json run = {{"tool", {{"driver", driver}}},
              {"invocations", Json::array({invocation})},
              {"originalUriBaseIds", locations.bases()},
              {"results", Json::array()}};
  for (const Finding& finding : report.findings) run["results"].push_back(result_of(finding, report, locations));
  Json log = {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  log["runs"].push_back(std::move(run));
  return log.dump() + "\n";
}

}  // namespace zeleak
