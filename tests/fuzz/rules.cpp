#include "analysis/suppressions.hpp"
#include "fuzz.hpp"
#include "options/options.hpp"

void fuzz(std::string_view input) {
  std::vector<zeleak::Rule> rules;
  try {
    rules = zeleak::parse_rules(input, "input");
  } catch (const zeleak::OptionError& error) {
    require(std::string_view(error.what()).starts_with("input:"));
    return;
  }
  zeleak::Report report{.findings = {{.function = "zeContextCreate",
                                      .amount = {2, 0},
                                      .stack = {{"Cache<int>::grow()", "/src/cache.cpp"}, {"main", "", 0, "/app"}},
                                      .shares = {{0, 2}}}}};
  apply_rules(report, rules);
  require(report.rules.size() == rules.size());
  for (const zeleak::Rule& rule : rules) require(!rule.chain.empty());
}
