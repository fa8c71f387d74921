#include "report/rankings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/phrases.hpp"

namespace zeleak {

std::string rankings(const Report& report, std::size_t most, std::string_view sign) {
  std::string text;
  for (const auto measure : {&Amount::bytes, &Amount::count}) {
    std::vector<const Finding*> ranked;
    for (const Finding& finding : report.findings) {
      if (finding.is_open_and_unheld() && finding.amount.*measure != 0) ranked.push_back(&finding);
    }
    if (ranked.empty()) continue;
    std::ranges::stable_sort(ranked, std::greater(), [&](const Finding* finding) { return finding->amount.*measure; });
    text += measure == &Amount::bytes ? "  by bytes:\n" : "  by count:\n";
    for (std::size_t i = 0; i < std::min(ranked.size(), most); ++i) {
      const Finding& finding = *ranked[i];
      const std::string size =
          finding.amount.bytes == 0 ? "" : fmt::format("{}{}", sign, byte_size(finding.amount.bytes));
      const std::string what = finding.type == FindingType::leak ? objects_of(finding)
                                                                 : counted(finding.amount.count, name_of(finding.type));
      text += fmt::format("  {:>12}  {}{:<28} {}\n", size, sign, what, origin_and_caller_of(finding.stack));
    }
    if (ranked.size() > most) text += fmt::format("  {:>12}  and {}\n", "", counted(ranked.size() - most, "more site"));
  }
  return text;
}

}  // namespace zeleak
