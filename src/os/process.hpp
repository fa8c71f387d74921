// Processes, mostly as /proc describes them (proc(5)).
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace zeleak::os {

struct ProcessStatus {
  pid_t parent = 0;
  std::uint64_t start_ticks = 0;  // with the pid, names one process for as long as the machine is up
  bool ended = false;             // but not yet reaped
};
std::optional<ProcessStatus> status_of(pid_t pid);

struct Mapping {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::uint64_t offset = 0;
  ino_t inode = 0;
  std::string path;
};
// Throws if the process is gone or another user's.
std::vector<Mapping> mappings_of(pid_t pid);

// The absolute path of the file that this process has mapped at `address`, or "". If the mapping is exactly the pages
// from there to `likely_end`, the answer does not take reading the list of all mappings.
std::string file_mapped_at(std::uintptr_t address, std::uintptr_t likely_end = 0);

// When the process started, in nanoseconds since 1970. The kernel counts in ticks, and this is the end of that tick.
std::int64_t start_time_of(const ProcessStatus& status);

// Whether this process can read the address. It may change errno.
bool is_readable(std::uintptr_t address);

std::vector<std::string> command_of(pid_t pid);
std::string host_name();

// As execve takes them. They point into `strings`.
std::vector<const char*> c_strings(const std::vector<std::string>& strings);

// Nanoseconds since 1970.
std::int64_t wall_clock();

}  // namespace zeleak::os
