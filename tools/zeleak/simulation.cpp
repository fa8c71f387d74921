// The simulator shares no code with the tracer, so the names of its variables and files stand on both sides.
#include "simulation.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>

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

}  // namespace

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
