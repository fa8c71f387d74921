// From settings to a gate, with every file checked before any program runs.
#pragma once

#include <string>

#include "analysis/gate.hpp"
#include "options/settings.hpp"

namespace zeleak::command {

// %p and %e are these; the rest is of this process.
PatternFacts pattern_facts(pid_t pid, const std::string& program);

Options expanded_options(const Settings& settings, const PatternFacts& facts);

// Throws OptionError.
Gate prepare_gate(const Settings& settings, const PatternFacts& facts);

// Throws OptionError if an output would take the place of one of these reports, unless it is the JSON of them all.
void check_inputs_are_spared(const std::vector<std::string>& inputs, const Options& options, bool merges = false);

// A launched program can ask for a verdict as it runs (zeleak_report_since), which must follow the launcher's options.
// The rules and the baseline are copied into the run's directory, since they may have come from a pipe.
void save_gate_settings(const Gate& gate, const std::string& run_dir);
Settings load_gate_settings(const std::string& run_dir);

}  // namespace zeleak::command
