#include "os/process.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>
#include <system_error>

#include "os/descriptor.hpp"
#include "os/text.hpp"

namespace zeleak::os {
namespace {

std::string proc_file(pid_t pid, const char* name) {
  constexpr std::size_t kLimit = std::size_t{256} << 20;
  // "self" stays right in a pid namespace that has another namespace's /proc mounted.
  return read_file("/proc/" + (pid == getpid() ? "self" : std::to_string(pid)) + "/" + name, kLimit);
}

}  // namespace

std::optional<ProcessStatus> status_of(pid_t pid) try {
  const std::string stat = proc_file(pid, "stat");
  // The program's name comes second, in parentheses, and may hold any character. Fields count from the third here.
  const auto fields = split(trimmed(std::string_view(stat).substr(stat.rfind(')') + 1)), " ");
  constexpr std::size_t kState = 0, kParent = 1, kThreads = 17, kStartTime = 19;
  if (fields.size() <= kStartTime) return std::nullopt;
  // A main thread that left through pthread_exit shows as a zombie while the others run on.
  const bool ended = (fields[kState] == "Z" || fields[kState] == "X") && number_in<int>(fields[kThreads]) <= 1;
  return ProcessStatus{number_in<pid_t>(fields[kParent]).value_or(0),
                       number_in<std::uint64_t>(fields[kStartTime]).value_or(0), ended};
} catch (const std::system_error&) {
  return std::nullopt;
}

std::vector<Mapping> mappings_of(pid_t pid) {
  const std::string maps = proc_file(pid, "maps");
  std::vector<Mapping> mappings;
  for (std::string_view line : split(maps, "\n")) {
    const auto fields = split(line, " ");
    constexpr std::size_t kOffset = 2, kInode = 4;
    if (fields.size() <= kInode) continue;
    const auto range = split(fields.front(), "-");
    const auto path_at = static_cast<std::size_t>(fields[kInode].end() - line.begin());
    mappings.push_back({number_in<std::uintptr_t>(range.front(), 16).value_or(0),
                        number_in<std::uintptr_t>(range.back(), 16).value_or(0),
                        number_in<std::uint64_t>(fields[kOffset], 16).value_or(0),
                        number_in<ino_t>(fields[kInode]).value_or(0), std::string(trimmed(line.substr(path_at)))});
  }
  return mappings;
}

std::int64_t start_time_of(const ProcessStatus& status) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  timespec since_boot{};
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  const std::int64_t boot = wall_clock() - (since_boot.tv_sec * kSecond + since_boot.tv_nsec);
  return boot + static_cast<std::int64_t>(status.start_ticks + 1) * (kSecond / sysconf(_SC_CLK_TCK));
}

std::string file_mapped_at(std::uintptr_t address, std::uintptr_t likely_end) try {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  const std::string link =
      fmt::format("/proc/self/map_files/{:x}-{:x}", address / page * page, (likely_end + page - 1) / page * page);
  std::string path(PATH_MAX, '\0');
  if (const ssize_t length = readlink(link.c_str(), path.data(), path.size()); length > 0) {
    return path.substr(0, static_cast<std::size_t>(length));
  }
  for (Mapping& mapping : mappings_of(getpid())) {
    if (mapping.begin <= address && address < mapping.end) return std::move(mapping.path);
  }
  return {};
} catch (const std::system_error&) {
  return {};
}

// The kernel copies the set before it looks at how to apply it, so this changes nothing, and says why it failed.
bool is_readable(std::uintptr_t address) {
  constexpr std::size_t kSetBytes = 8;
  return syscall(SYS_rt_sigprocmask, -1, address / kSetBytes * kSetBytes, nullptr, kSetBytes) != -1 || errno != EFAULT;
}

std::vector<std::string> command_of(pid_t pid) try {
  std::string line = proc_file(pid, "cmdline");
  if (line.ends_with('\0')) line.pop_back();
  const auto words = split(line, std::string_view("\0", 1));
  return {words.begin(), words.end()};
} catch (const std::system_error&) {
  return {};
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

std::int64_t wall_clock() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace zeleak::os
