#include "analysis/suppressions.hpp"
#include "report/formats.hpp"

namespace zeleak {

void write_suppressions(std::ostream& out, const Report& report, const Options& /*options*/) {
  out << "# Written by zeleak --gen-suppressions. Each max is what one process left live; more fails again.\n";
  for (const Rule& rule : rules_that_silence(report)) out << rule.text << '\n';
}

}  // namespace zeleak
