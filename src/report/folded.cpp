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
  using Names = std::vector<SharedText>;
  const auto by_text = [](const Names& one, const Names& other) {
    const auto [left, right] = std::ranges::mismatch(one, other);
    return right != other.end() && (left == one.end() || left->str() < right->str());
  };
  std::map<Names, std::uint64_t, decltype(by_text)> weights;
  const auto add = [&](Names names, const Stack& stack, const std::string& leaf, std::uint64_t weight) {
    names.reserve(names.size() + stack.size() + 1);
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      names.emplace_back(label(frame->function.empty() ? place_of(*frame) : function_of(*frame)));
    }
    names.emplace_back(label(leaf));
    if (weight != 0) weights[std::move(names)] += weight;
  };
  if (options.folded_peak) {
    const std::vector<PeakOf> peaks = highest_peaks(report);
    for (const PeakOf& highest : peaks) {
      const Names root = peaks.size() == 1 ? Names() : Names{on_device(highest.peak->device)};
      for (const MemoryUser& site : highest.peak->sites) {
        add(root, site.stack, site.usage == Usage::used ? printable(site.function) : what_of(site), site.amount.bytes);
      }
    }
  } else {
    for (const Finding& finding : report.findings) {
      if (finding.type != FindingType::leak || !finding.is_open_and_unheld()) continue;
      add({}, finding.stack, printable(finding.function),
          options.folded_bytes ? memory_of(finding.kind, finding.amount.bytes) : finding.amount.count);
    }
  }
  for (const auto& [names, weight] : weights) {
    for (const SharedText& name : names) out << name.str() << (&name == &names.back() ? ' ' : ';');
    out << weight << '\n';
  }
}

}  // namespace zeleak
