#include "output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <streambuf>
#include <thread>
#include <vector>

#include "delivery.hpp"
#include "interruption.hpp"
#include "ledgers.hpp"
#include "options/settings.hpp"
#include "os/descriptor.hpp"
#include "os/process.hpp"

namespace zeleak::command {
namespace {

constexpr std::int64_t kMillisecond = 1'000'000;
constexpr std::int64_t kSecond = 1000 * kMillisecond;

// Not a std::filebuf, which raises SIGPIPE and SIGXFSZ, and does not say why it failed.
class DescriptorBuffer : public std::streambuf {
 public:
  DescriptorBuffer(int fd, const std::string& path) : fd_(fd), path_(path) { clear(); }

  void flush() {
    if (!os::write_all(fd_, {pbase(), pptr()})) os::throw_errno("cannot write " + path_);
    clear();
  }

 private:
  int_type overflow(int_type letter) override {
    flush();
    return sputc(traits_type::to_char_type(letter));
  }
  void clear() { setp(bytes_.data(), bytes_.data() + bytes_.size()); }

  int fd_;
  const std::string& path_;
  std::vector<char> bytes_ = std::vector<char>(std::size_t{64} << 10);
};

bool was_written_since(const std::string& path, std::int64_t time) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_size == 0) return false;
  const std::int64_t written = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
  return written >= time && written <= os::wall_clock() + kSecond;  // a time in the future is some other clock's
}

// A run's start is known only to the end of a clock tick, and file systems round the time of a write down. So that the
// file counts as written since the start, this waits for that tick to end, and sets the exact time.
void mark_as_written_now(int fd, const SharedNames& shared) {
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(std::min(shared.run_started + kMillisecond - os::wall_clock(), kSecond)));
  const std::int64_t now = os::wall_clock();
  const timespec times[] = {{0, UTIME_OMIT}, {now / kSecond, now % kSecond}};
  futimens(fd, times);
}

// The name for the new report. The directory must be locked until it has that name.
std::string free_name(const std::filesystem::path& target, const SharedNames& shared) {
  if (shared.launcher_started && was_written_since(target, *shared.launcher_started)) {
    std::filesystem::path aside = target;
    aside.replace_extension(fmt::format("{}{}", shared.pid, target.extension().native()));
    if (std::rename(target.c_str(), aside.c_str()) != 0) os::throw_errno("cannot write " + aside.native());
    complain(fmt::format("warning: no variable gives the rank for %r, so the report that was in {} is now in {}",
                         target.native(), aside.native()));
  }
  return was_written_since(target, shared.run_started) ? fmt::format("{}.{}", target.native(), shared.pid)
                                                       : target.native();
}

}  // namespace

SharedNames SharedNames::of(pid_t pid, bool lacks_rank) {
  const auto status_of = [](pid_t process) { return os::status_of(process).value_or(os::ProcessStatus{}); };
  os::ProcessStatus root = status_of(pid);
  while (root.parent > 0 && has_library_loaded(root.parent)) root = status_of(root.parent);
  // Without /proc nothing is known of the run, and the file is replaced.
  SharedNames shared{pid, root.start_ticks == 0 ? os::wall_clock() : os::start_time_of(root)};
  if (lacks_rank) shared.launcher_started = os::start_time_of(status_of(root.parent));
  return shared;
}

bool holds_anything(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_size != 0;
}

void write_in_place(int fd, const Content& content, const std::string& path) {
  DescriptorBuffer buffer(fd, path);
  std::ostream out(&buffer);
  out.exceptions(std::ios::badbit);  // which lets the buffer's own exception through
  content(out);
  buffer.flush();
}

void write_output(const std::string& path, const Content& content, const std::optional<SharedNames>& shared) {
  if (is_written_in_place(path)) {
    return write_in_place(os::Descriptor::open(path, O_WRONLY | O_APPEND).get(), content, path);
  }

  const std::string failure = "cannot write " + path;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path);  // a symbolic link stays one
  const std::string draft = target.parent_path() / fmt::format(".zeleak.{}.{}.tmp", getpid(), os::wall_clock());
  const RemovedIfInterrupted guard(draft);
  const auto file = os::Descriptor::adopt(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), failure);
  try {
    write_in_place(file.get(), content, path);
    if (fsync(file.get()) != 0) os::throw_errno(failure);  // a network file system may report a full disk only now
    std::string name = target;
    const os::Descriptor directory(shared ? open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC) : -1);
    if (shared) {
      mark_as_written_now(file.get(), *shared);
      flock(directory.get(), LOCK_EX);
      name = free_name(target, *shared);
    }
    if (std::rename(draft.c_str(), name.c_str()) != 0) os::throw_errno(failure);
  } catch (const std::exception&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace zeleak::command
