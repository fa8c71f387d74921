// The simulator shares no code with the tracer, so the names of its variables and files stand on both sides.
#include "simulation.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "delivery.hpp"
#include "loaders.hpp"
#include "os/descriptor.hpp"
#include "os/unicode.hpp"

namespace zeleak::command {
namespace {

const char* why_no_kernels(const std::string& simulator) {
  void* library = dlopen(simulator.c_str(), RTLD_NOW);
  void* ask = library == nullptr ? nullptr : dlsym(library, "zesim_why_no_kernels");
  return ask == nullptr ? dlerror() : reinterpret_cast<const char* (*)()>(ask)();
}

// Makes the folder for compiled kernels, and deletes those that were used longest ago if it has grown too large. Empty
// if there can be no such folder. Other runs may be doing the same.
std::string prepare_kernel_cache(const Environment& environment) {
  namespace fs = std::filesystem;
  constexpr std::uintmax_t kMostBytes = std::uintmax_t{1} << 30;
  const fs::path folder =
      fs::path(
          variable(environment, "XDG_CACHE_HOME").value_or(variable(environment, "HOME").value_or(".") + "/.cache")) /
      "zeleak/kernels";
  if (!folder.is_absolute()) return "";
  std::error_code error;
  fs::create_directories(folder, error);
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  for (const auto& file : fs::directory_iterator(folder, error)) {
    newest_first.emplace(file.last_write_time(error), file);
  }
  std::uintmax_t bytes = 0;
  for (const auto& [time, path] : newest_first) {
    const std::uintmax_t size = fs::file_size(path, error);
    if (!error && (bytes += size) > kMostBytes) fs::remove(path, error);
  }
  return folder;
}

// In a child, since the runtime starts threads and takes signals.
void check_kernels_can_execute(const std::string& simulator) {
  constexpr std::size_t kMaxAnswerBytes = 1 << 16;
  const auto answer = os::Descriptor::in_memory("answer");
  const pid_t child = fork();
  if (child < 0) os::throw_errno("fork");
  if (child == 0) {
    const char* why = why_no_kernels(simulator);
    _exit(why == nullptr || os::write_all(answer.get(), why) ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  const std::string why = status == 0 ? os::read_all(answer.get(), "the simulator's answer", kMaxAnswerBytes)
                                      : "OpenCL crashed as it started";
  if (!why.empty()) throw OptionError("simulate-kernels: " + why);
}

bool has_variable(std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [](const char* name) { return std::getenv(name) != nullptr; });
}

// Intel's OpenCL CPU runtime, unless the user has told OpenCL's own loader where to look. In a virtual environment that
// loader would not find it, as its .icd file holds a placeholder. Empty if there is none.
std::filesystem::path cpu_runtime_for(const ProgramFiles& program) {
  constexpr const char* kName = "libintelocl.so";
  if (has_variable({"OCL_ICD_FILENAMES", "OCL_ICD_VENDORS"})) return {};
  std::filesystem::path runtime = on_library_path(kName);
  for (const char* folder : {"intel-ocl-cpu", ""}) {  // conda-forge's place, and that of PyPI and oneAPI
    const std::filesystem::path beside = program.sycl_folder / folder / kName;
    if (!program.sycl_folder.empty() && exists(beside)) runtime = beside;
  }
  if (const std::string lacking = runtime.empty() ? "" : linking_of(runtime).trouble; !lacking.empty()) {
    throw OptionError(
        fmt::format("simulate-kernels: {} needs {}; add its folder to LD_LIBRARY_PATH", runtime.native(), lacking));
  }
  return runtime;
}

}  // namespace

SimulationSetup set_up_simulation(const std::vector<std::string>& command, const Options& options) {
  if (!options.replaces_drivers()) return {};
  const ProgramFiles program = files_of(command);
  // A SYCL program's choices show by default. For any other they rarely matter.
  const std::string& level = options.log_level;
  const bool logs = level == "trace" || level == "debug" || level == "info" ||
                    (level.starts_with("warn") && !program.sycl_folder.empty());
  const auto log = [&](const std::string& words) {
    if (logs) complain(words);
  };

  SimulationSetup setup;
  const std::string trouble = trouble_with_loader(program);
  if (!trouble.empty()) setup.loader = other_loader(program);
  if (!setup.loader.empty()) log(fmt::format("using the loader {}, since {}", setup.loader.native(), trouble));
  if (!has_variable({"ONEAPI_DEVICE_SELECTOR", "SYCL_DEVICE_FILTER"})) {
    setup.variables["ONEAPI_DEVICE_SELECTOR"] = "level_zero:gpu";
    log("selecting the simulated GPU, with ONEAPI_DEVICE_SELECTOR=level_zero:gpu");
  }
  if (!options.simulate_kernels || program.lacks_sycl) return setup;
  if (const std::filesystem::path runtime = cpu_runtime_for(program); runtime.empty()) {
    check_kernels_can_execute(own_prefix() / kSimulatorPath);
  } else {
    setup.variables["ZESIM_OPENCL"] = runtime;
    log("executing kernels with " + runtime.native());
  }
  return setup;
}

void add_simulator_settings(Environment& environment, const Settings& settings, const Options& options) {
  const auto is_given = [&](std::string_view name) {
    return std::ranges::any_of(settings, [&](const auto& entry) { return entry.first->name == name; });
  };
  if (options.check_kernels && is_given("check-kernels") && !options.simulate_kernels) {
    throw OptionError("check-kernels needs --simulate-kernels: only the simulator sees what a kernel touches");
  }
  if (options.check_uninitialized && !options.checks_kernels()) {
    throw OptionError("check-uninitialized needs --simulate-kernels, with check-kernels on");
  }
  if (options.checks_kernels()) environment["ZESIM_CACHE"] = prepare_kernel_cache(environment);
  if (options.checks_kernels()) environment["ZESIM_CHECK_ACCESSES"] = std::to_string(1);
  if (options.check_uninitialized) environment["ZESIM_CHECK_UNINITIALIZED"] = std::to_string(1);
  if (options.simulate_kernels) environment.insert_or_assign("ZESIM_KERNELS", std::string("1"));
  if (options.simulate_memory) environment["ZESIM_MEMORY"] = std::to_string(*options.simulate_memory);
}

std::vector<std::string> simulator_notes(const std::string& run_dir, bool has_failed) {
  std::set<std::string> notes;
  std::ifstream lines(run_dir + "/simulator-notes");
  for (std::string line; std::getline(lines, line);) notes.insert(valid_utf8(line));
  if (has_failed && std::filesystem::exists(run_dir + "/skipped-kernels")) {
    notes.insert(
        "the program launched kernels, which did not execute; if it failed on their results, use --simulate-kernels");
  }
  return {notes.begin(), notes.end()};
}

}  // namespace zeleak::command
