#include "analysis/suppressions.hpp"
#include "report/formats.hpp"

namespace zeleak {

std::string suppressions_file(const Report& report, const Options& /*options*/) {
  std::string text =
      "# Written by zeleak --gen-suppressions. Each max is what one process left live; more fails again.\n";
  for (const Rule& rule : rules_that_silence(report)) text += rule.text + "\n";
  return text;
}

}  // namespace zeleak
