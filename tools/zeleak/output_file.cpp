#include "output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "ledgers.hpp"
#include "options/settings.hpp"
#include "os/descriptor.hpp"
#include "os/process.hpp"

namespace zeleak::command {
namespace {

constexpr std::int64_t kMillisecond = 1'000'000;
constexpr std::int64_t kSecond = 1000 * kMillisecond;

bool is_taken(const std::string& path, const Claim& claim) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_size == 0) return false;
  const std::int64_t written = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
  return (written >= claim.started && written <= os::wall_clock() + kSecond) || written % kMillisecond == claim.tag;
}

void stamp(int fd, const Claim& claim) {
  const std::int64_t time = (os::wall_clock() / kMillisecond - 1) * kMillisecond + claim.tag;  // never in the future
  const timespec times[] = {{0, UTIME_OMIT}, {time / kSecond, time % kSecond}};
  futimens(fd, times);
}

}  // namespace

Claim Claim::of(pid_t pid, std::int64_t started) {
  pid_t root = pid;
  auto status = os::status_of(root).value_or(os::ProcessStatus{});
  while (status.parent > 0 && has_library_loaded(status.parent)) {
    root = status.parent;
    status = os::status_of(root).value_or(os::ProcessStatus{});
  }
  // Containers reuse pids from run to run, but not start times. Never 0, which coarse file systems give every file.
  const std::uint64_t mixed = status.start_ticks * 65'537 + static_cast<std::uint64_t>(root);
  return {pid, started, 1 + static_cast<std::int64_t>(mixed % (kMillisecond - 1))};
}

void write_output(const std::string& path, std::string_view bytes, const std::optional<Claim>& claim) {
  const std::string failure = "cannot write " + path;
  if (is_written_in_place(path)) {
    if (!os::write_all(os::Descriptor::open(path, O_WRONLY | O_APPEND).get(), bytes)) os::throw_errno(failure);
    return;
  }
  const std::filesystem::path target = std::filesystem::weakly_canonical(path);  // a symbolic link stays one
  const std::string draft = target.parent_path() / fmt::format(".zeleak.{}.{}.tmp", getpid(), os::wall_clock());
  const auto file = os::Descriptor::adopt(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), failure);
  try {
    // A network file system may report a full disk only on fsync.
    if (!os::write_all(file.get(), bytes) || fsync(file.get()) != 0) os::throw_errno(failure);
    std::string name = target;
    const os::Descriptor directory(claim ? open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC) : -1);
    if (claim) {
      flock(directory.get(), LOCK_EX);  // until the rename is done
      stamp(file.get(), *claim);
      if (is_taken(name, *claim)) name = fmt::format("{}.{}", path, claim->pid);
    }
    if (std::rename(draft.c_str(), name.c_str()) != 0) os::throw_errno(failure);
  } catch (const std::exception&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace zeleak::command
