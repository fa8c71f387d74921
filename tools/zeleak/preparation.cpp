#include "preparation.hpp"

#include <unistd.h>

#include <filesystem>

#include "os/process.hpp"
#include "report/json_reader.hpp"

namespace zeleak::command {

PatternFacts pattern_facts(pid_t pid, const std::string& program) {
  std::error_code gone;
  PatternFacts facts{pid, os::host_name(), program, std::filesystem::current_path(gone).string(), {}};
  if (gone) facts.directory = ".";
  add_entries(facts.environment, environ);
  return facts;
}

Options expanded_options(const Settings& settings, const PatternFacts& facts) {
  return options_from(with_paths_expanded(settings, facts), Mode::command);
}

Gate prepare_gate(const Settings& settings, const PatternFacts& facts) {
  const Settings expanded = with_paths_expanded(settings, facts);
  Gate gate{options_from(expanded, Mode::command), {}, {}};
  check_files(expanded, Stage::trace);
  check_files(expanded, Stage::report);
  gate.rules = read_rules(gate.options.suppressions);
  try {
    if (!gate.options.baseline.empty()) gate.baseline = read_json_report(gate.options.baseline);
  } catch (const std::runtime_error& error) {
    throw OptionError(std::string("baseline: ") + error.what());
  }
  return gate;
}

}  // namespace zeleak::command
