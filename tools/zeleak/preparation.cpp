#include "preparation.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "os/descriptor.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "output_file.hpp"
#include "protocol.hpp"
#include "report/formats.hpp"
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

void check_inputs_are_spared(const std::vector<std::string>& inputs, const Options& options, bool merges) {
  for (const Option& option : option_table()) {
    if (option.shape != Shape::output_file || (options.*option.path).empty()) continue;
    if (merges && option.path == &Options::json) continue;
    for (const std::string& input : inputs) {
      if (!is_same_file(options.*option.path, input)) continue;
      throw OptionError(fmt::format("{} would overwrite {}, which is an input", option.name, input));
    }
  }
}

void save_gate_settings(const Gate& gate, const std::string& run_dir) {
  std::string entries;  // NAME=value, each ended by a NUL
  const auto set = [&](std::string_view name, std::string_view value) {
    entries += fmt::format("{}={}{}", name, value, '\0');
  };
  const auto save = [&](const char* name, const Content& content) {
    std::string path = fmt::format("{}/{}", run_dir, name);
    write_in_place(os::Descriptor::open(path, O_WRONLY | O_CREAT).get(), content, path);
    return literal_file_pattern(path);
  };
  set("default-suppressions", gate.options.default_suppressions ? "on" : "off");
  set("all-frames", gate.options.all_frames ? "on" : "off");
  set("source", gate.options.source ? "on" : "off");
  set("max-findings", std::to_string(gate.options.max_findings));
  set("debuginfod", gate.options.debuginfod ? "on" : "off");
  set("debug-dir", literal_file_pattern(gate.options.debug_dir));
  for (const std::string& pattern : gate.options.alloc_fn) set("alloc-fn", pattern);
  if (!gate.rules.empty()) {
    set("suppressions", save("rules", [&](std::ostream& out) {
          for (const Rule& rule : gate.rules) out << rule.text << '\n';
        }));
  }
  if (gate.baseline) {
    set("baseline", save("baseline", [&](std::ostream& out) { write_json(out, *gate.baseline, gate.options); }));
  }
  save(kGateFile, [&](std::ostream& out) { out << entries; });
}

Settings load_gate_settings(const std::string& run_dir) {
  constexpr std::size_t kLimit = std::size_t{1} << 20;
  const std::string entries = os::read_file(fmt::format("{}/{}", run_dir, kGateFile), kLimit);
  Settings settings;
  for (const std::string_view entry : split(entries, {"\0", 1})) {
    const std::string_view name = entry.substr(0, entry.find('='));
    for (const Option& option : option_table()) {
      if (option.name == name) settings[&option].emplace_back(entry.substr(name.size() + 1));
    }
  }
  return settings;
}

}  // namespace zeleak::command
