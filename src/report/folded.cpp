// Folded stacks, as flamegraph.pl and speedscope read them: frames from the outermost, joined by ';', then a weight.
#include <algorithm>
#include <map>

#include "os/unicode.hpp"
#include "report/formats.hpp"
#include "report/memory_phrases.hpp"
#include "report/phrases.hpp"

namespace zeleak {

void write_folded(std::ostream& out, const Report& report, const Options& options) {
  const auto label = [](std::string text) {
    std::ranges::replace(text, ';', ',');
    return text;
  };
  std::map<std::string, std::uint64_t> weights;
  const auto add = [&](std::string line, const Stack& stack, const std::string& leaf, std::uint64_t weight) {
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      line += label(frame->function.empty() ? place_of(*frame) : function_of(*frame)) + ";";
    }
    if (weight != 0) weights[line + label(leaf)] += weight;
  };
  if (options.folded_peak) {
    const std::vector<PeakOf> peaks = highest_peaks(report);
    for (const PeakOf& highest : peaks) {
      const std::string root = peaks.size() == 1 ? "" : on_device(highest.peak->device) + ";";
      for (const MemoryUser& site : highest.peak->sites) {
        add(root, site.stack, site.usage == Usage::used ? printable(site.function) : what_of(site), site.amount.bytes);
      }
    }
  } else {
    for (const Finding& finding : report.findings) {
      if (finding.type != FindingType::leak || !finding.is_open_and_unheld()) continue;
      add("", finding.stack, printable(finding.function),
          options.folded_bytes ? memory_of(finding.kind, finding.amount.bytes) : finding.amount.count);
    }
  }
  for (const auto& [line, weight] : weights) out << line << ' ' << weight << '\n';
}

}  // namespace zeleak
