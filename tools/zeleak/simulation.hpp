// The command's side of the simulated driver: what it is told, and what it has to say afterwards.
#pragma once

#include <string>
#include <vector>

#include "options/settings.hpp"

namespace zeleak::command {

// Throws if kernels are to execute and the simulator finds nothing to execute them with.
void check_kernels_can_execute(const std::string& simulator);

// They also reach a simulator that the user names in ZE_ENABLE_ALT_DRIVERS, beside another driver.
void add_simulator_settings(Environment& environment, const Settings& settings, const Options& options);

std::vector<std::string> simulator_notes(const std::string& run_dir, bool has_failed);

}  // namespace zeleak::command
