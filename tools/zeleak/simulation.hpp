// The command's side of the simulated driver: what it is told, and what it has to say afterwards.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "options/settings.hpp"

namespace zeleak::command {

inline constexpr const char* kSimulatorPath = "lib/zeleak/libzeleak_sim.so";

// What a program needs, beside the simulator, to run on a machine that has nothing set up for it.
struct SimulationSetup {
  std::filesystem::path loader;  // empty if its own will do, or no other will
  Environment variables;
};
// Logs what it chooses. Throws if kernels are to execute and there is nothing to execute them with.
SimulationSetup set_up_simulation(const std::vector<std::string>& command, const Options& options);

// They also reach a simulator that the user names in ZE_ENABLE_ALT_DRIVERS, beside another driver.
void add_simulator_settings(Environment& environment, const Settings& settings, const Options& options);

std::vector<std::string> simulator_notes(const std::string& run_dir, bool has_failed);

}  // namespace zeleak::command
