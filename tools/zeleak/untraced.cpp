#include "untraced.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "api/runtimes.hpp"
#include "os/descriptor.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "protocol.hpp"
#include "supervision.hpp"

namespace zeleak::command {

void UntracedDescendants::look_at(pid_t pid) try {
  constexpr std::size_t kLargestEnvironment = std::size_t{16} << 20;
  if (contains(os::read_file(fmt::format("/proc/{}/environ", pid), kLargestEnvironment), kLibraryName)) return;
  const std::vector<os::Mapping> mappings = os::mappings_of(pid);
  const auto is_level_zero = [](const os::Mapping& each) {
    return library_of_module(each.path) == Library::level_zero;
  };
  // A program that sets its title overwrites what /proc shows of its environment.
  const auto is_tracer = [](const os::Mapping& each) { return base_name(each.path).starts_with(kLibraryName); };
  if (std::ranges::none_of(mappings, is_level_zero) || std::ranges::any_of(mappings, is_tracer)) return;
  if (const std::vector<std::string> command = os::command_of(pid); !command.empty()) {
    by_program_[command.front()].insert(pid);
  }
} catch (const std::runtime_error&) {  // it has ended, or is another user's
}

double UntracedDescendants::look_if_due() {
  constexpr double kShortestPause = 0.01;
  constexpr double kPausePerCost = 100;  // which holds it to 1% of a core
  if (seconds_now() < due_) return due_ - seconds_now();
  const std::clock_t before = std::clock();
  std::map<pid_t, bool> now{{getpid(), true}};
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = number_in<pid_t>(entry.path().filename().native());
    if (!pid || *pid == getpid()) continue;
    const auto known = is_descendant_.find(*pid);
    const auto status = known == is_descendant_.end() ? os::status_of(*pid) : std::nullopt;
    const auto is_ours = [&](pid_t parent) {
      return (now.contains(parent) && now[parent]) || (is_descendant_.contains(parent) && is_descendant_[parent]);
    };
    now[*pid] = is_ours(status ? status->parent : *pid);
    if (now[*pid]) look_at(*pid);
  }
  is_descendant_ = std::move(now);
  const double pause =
      std::max(kShortestPause, kPausePerCost * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
  due_ = seconds_now() + pause;
  return pause;
}

std::vector<std::string> UntracedDescendants::notes() const {
  std::vector<std::string> notes;
  for (const auto& [program, pids] : by_program_) {
    notes.push_back(fmt::format(
        "{} (pid {}{}) loaded Level Zero and was not traced; pass LD_PRELOAD and the ZELEAK_ variables on to it",
        valid_utf8(program), *pids.begin(), pids.size() == 1 ? "" : fmt::format(", and {} more", pids.size() - 1)));
  }
  return notes;
}

}  // namespace zeleak::command
