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

}  // namespace zeleak::command
