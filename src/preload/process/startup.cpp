#include "preload/process/startup.hpp"

#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "os/descriptor.hpp"
#include "protocol.hpp"

namespace zeleak::preload {
namespace {

// Start-up costs page faults more than anything else. So these are in a page that the dynamic linker has already
// written, and the functions that every process runs are marked cold, which puts them next to the constructors.
//
// The strings are the working directory, each variable, and an empty one. A copy, because programs overwrite the
// originals to set their title.
[[gnu::section(".data")]] char* start_strings = nullptr;
[[gnu::section(".data")]] os::FileIdentity start_stderr{};
[[gnu::section(".data")]] timespec start_clock{};

const char* after(const char* text) { return text + std::strlen(text) + 1; }

}  // namespace

[[gnu::cold]] void remember_start() noexcept {
  clock_gettime(CLOCK_REALTIME, &start_clock);
  if (struct stat status; fstat(STDERR_FILENO, &status) == 0) start_stderr = {status.st_dev, status.st_ino};
  std::array<char, PATH_MAX> directory;
  if (getcwd(directory.data(), directory.size()) == nullptr) std::memcpy(directory.data(), ".", 2);
  std::size_t size = std::strlen(directory.data()) + 2;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) size += std::strlen(*entry) + 1;
  start_strings = static_cast<char*>(std::malloc(size));
  if (start_strings == nullptr) return;
  char* end = stpcpy(start_strings, directory.data()) + 1;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (**entry != '\0') end = stpcpy(end, *entry) + 1;
  }
  *end = '\0';
}

Environment startup_environment() {
  Environment environment;
  if (getauxval(AT_SECURE) != 0) return environment;
  for (const char* entry = start_strings != nullptr ? after(start_strings) : ""; *entry != '\0'; entry = after(entry)) {
    add_entries(environment, std::array<const char*, 2>{entry, nullptr}.data());
  }
  add_entries(environment, environ);
  return environment;
}

std::string startup_directory() { return start_strings != nullptr ? start_strings : "."; }

std::int64_t startup_time() { return start_clock.tv_sec * 1'000'000'000 + start_clock.tv_nsec; }

bool is_startup_stderr(int fd) {
  return start_stderr != os::FileIdentity{} && os::FileIdentity::of(fd) == start_stderr;
}

const char* startup_run_dir() noexcept { return secure_getenv(kRunDirVariable.data()); }

void announce_ledger(const std::string& run_dir, const std::string& path) {
  // A link needs neither a descriptor nor room under a file-size limit. The name's end tells it from all others.
  const std::string stem = path.substr(0, path.size() - kLedgerSuffix.size());
  const std::string link =
      fmt::format("{}/{}{}{}", run_dir, kAnnouncementPrefix, getpid(), stem.substr(stem.rfind('.')));
  if (symlink(path.c_str(), link.c_str()) != 0) report_lost_trace(run_dir.c_str());
}

bool report_lost_trace(const char* run_dir) noexcept {
  std::array<char, PATH_MAX> marker{};
  std::snprintf(marker.data(), marker.size(), "%s/%s", run_dir, kIntactMarker.data());
  return unlink(marker.data()) == 0 || errno == ENOENT;
}

}  // namespace zeleak::preload
