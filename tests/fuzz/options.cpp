// Each line of the input is a variable, without its ZELEAK_.
#include "fuzz.hpp"
#include "options/settings.hpp"
#include "os/text.hpp"

void fuzz(std::string_view input) {
  zeleak::PatternFacts facts{1, "host", "program", "/start", {}};
  for (const std::string_view line : zeleak::split(input, "\n")) {
    const auto sides = zeleak::split(line, "=");
    facts.environment["ZELEAK_" + std::string(sides.front())] = sides.back();
  }
  for (const std::string& warning : zeleak::unknown_variable_warnings(facts.environment)) {
    require(!zeleak::contains(warning, "LEAK"));
  }
  try {
    const auto settings = with_paths_expanded(zeleak::settings_in(facts.environment), facts);
    const zeleak::Options options = options_from(settings, zeleak::Mode::preloaded);
    require(options.num_callers <= zeleak::kMaxCallers && options.error_exitcode <= UINT8_MAX && options.fail_on.any());
    require(!options.fail || index_of(options.fail->function) < zeleak::kLifetimeFunctionCount);
  } catch (const zeleak::OptionError& error) {
    require(zeleak::contains(error.what(), "ZELEAK_"));
  }
}
