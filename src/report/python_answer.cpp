#include "report/python_answer.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "report/formats.hpp"
#include "report/phrases.hpp"
#include "report/text.hpp"
#include "symbols/libraries.hpp"

namespace zeleak {

std::string answer_for_python(Report report, const Options& options) {
  nlohmann::json answer = {
      {"text", findings_text(report, {.all_frames = options.all_frames, .most_findings = options.max_findings})},
      {"sites", nlohmann::json::array()}};
  drop_findings(report.findings, [](const Finding& finding) { return finding.is_held() || finding.is_suppressed(); });
  for (const Finding& finding : report.findings) {
    const Frame* own = user_frame(finding.stack);
    const Frame frame = own != nullptr ? *own : Frame{};
    answer["sites"].push_back({{"kind", name_of(finding.kind)},
                               {"what", noun_of(finding)},
                               {"objects", finding.amount.count},
                               {"bytes", finding.amount.bytes},
                               {"held_by", finding.held_by},
                               {"lost", finding.lost_reference},
                               {"known", finding.is_in_baseline()},
                               {"function", function_of(frame)},
                               {"file", (frame.file.empty() ? frame.module : frame.file).str()},
                               {"line", frame.line}});
  }
  std::ostringstream stored;
  write_json(stored, report, options);
  answer["report"] = stored.str();
  return answer.dump();
}

}  // namespace zeleak
