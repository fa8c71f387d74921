#include "os/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace zeleak::os {

void throw_errno(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

Descriptor::~Descriptor() {
  if (fd_ < 0) return;
  const Uncancellable guard;
  close(fd_);
}

Descriptor Descriptor::adopt(int fd, const std::string& what) {
  if (fd < 0) throw_errno(what);
  Descriptor file(fd);
  return fd > STDERR_FILENO ? std::move(file) : adopt(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), what);
}

Descriptor Descriptor::open(const std::string& path, int flags) {
  const Uncancellable guard;
  return adopt(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666), path);
}

Descriptor Descriptor::in_memory(const char* name) { return adopt(memfd_create(name, MFD_CLOEXEC), "memfd_create"); }

FileIdentity FileIdentity::of(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 ? FileIdentity{status.st_dev, status.st_ino} : FileIdentity{};
}

KeptDescriptor::KeptDescriptor(int original) : identity_(FileIdentity::of(original)) {
  constexpr rlim_t kHighest = 1024;  // higher numbers would make the kernel grow the descriptor table further
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  fd_ = fcntl(original, F_DUPFD_CLOEXEC, static_cast<int>(std::min(limit.rlim_cur, kHighest) * 3 / 4));
}

bool KeptDescriptor::names_same_file_as(int fd) const {
  return identity_ != FileIdentity{} && FileIdentity::of(fd) == identity_;
}

int KeptDescriptor::get() const {
  // The program's own dup2 of the same file onto this number differs from ours in the close-on-exec flag.
  return names_same_file_as(fd_) && fcntl(fd_, F_GETFD) == FD_CLOEXEC ? fd_ : -1;
}

void KeptDescriptor::drop() {
  const Descriptor closing(get());
  *this = {};
}

std::string read_all(int fd, const std::string& name, std::size_t limit, Content content) {
  const Uncancellable guard;
  const auto too_long = [&] {
    return std::runtime_error(name + ": larger than the limit of " + std::to_string(limit >> 20) + " MiB");
  };
  struct stat status {};
  if (fstat(fd, &status) == 0 && static_cast<std::size_t>(status.st_size) > limit) throw too_long();
  lseek(fd, 0, SEEK_SET);  // a pipe has no start to go back to, and is read from where it is
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()))) {
    if (got < 0) throw_errno(name);
    bytes.append(buffer.data(), static_cast<std::size_t>(got));
    if (bytes.size() > limit) throw too_long();
    if (content == Content::text &&
        bytes.find('\0', bytes.size() - static_cast<std::size_t>(got)) != std::string::npos) {
      break;
    }
  }
  return bytes;
}

std::string read_file(const std::string& path, std::size_t limit, Content content) {
  return read_all(Descriptor::open(path, O_RDONLY).get(), path, limit, content);
}

bool write_all(int fd, std::string_view bytes) {
  const Uncancellable guard;
  sigset_t raised_by_write;
  sigset_t previous;
  sigset_t already_pending;
  sigemptyset(&raised_by_write);
  sigaddset(&raised_by_write, SIGPIPE);
  sigaddset(&raised_by_write, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &raised_by_write, &previous);
  sigpending(&already_pending);

  int error = 0;
  while (!bytes.empty() && error == 0) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd ready{fd, POLLOUT, 0};
      poll(&ready, 1, -1);
    } else {
      error = errno;
    }
  }

  // Both signals go to the thread that wrote, so taking one from this thread takes ours.
  const int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
  if ((error == EPIPE || error == EFBIG) && sigismember(&already_pending, raised) == 0) {
    sigemptyset(&raised_by_write);
    sigaddset(&raised_by_write, raised);
    const timespec no_wait{};
    sigtimedwait(&raised_by_write, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  errno = error;
  return error == 0;
}

Uncancellable::Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
Uncancellable::~Uncancellable() { pthread_setcancelstate(previous_, nullptr); }

}  // namespace zeleak::os
