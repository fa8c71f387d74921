// Folded stacks, as flamegraph.pl and speedscope read them: frames from the outermost, joined by ';', then a weight.
#include <algorithm>
#include <map>

#include "os/unicode.hpp"
#include "report/formats.hpp"
#include "report/phrases.hpp"

namespace zeleak {

void write_folded(std::ostream& out, const Report& report, const Options& options) {
  const auto label = [](std::string text) {
    std::ranges::replace(text, ';', ',');
    return text;
  };
  std::map<std::string, std::uint64_t> weights;
  for (const Finding& finding : report.findings) {
    const std::uint64_t bytes = memory_of(finding.kind, finding.amount.bytes);
    const std::uint64_t weight = options.folded_bytes ? bytes : finding.amount.count;
    if (finding.type != FindingType::leak || !finding.is_open_culprit() || weight == 0) continue;
    std::string line;
    for (auto frame = finding.stack.rbegin(); frame != finding.stack.rend(); ++frame) {
      line += label(frame->function.empty() ? place_of(*frame) : function_of(*frame)) + ";";
    }
    weights[line + label(printable(finding.function))] += weight;
  }
  for (const auto& [line, weight] : weights) out << line << ' ' << weight << '\n';
}

}  // namespace zeleak
