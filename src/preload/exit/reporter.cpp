#include "preload/exit/reporter.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <stdexcept>
#include <system_error>

#include "linker/elf_symbols.hpp"
#include "os/descriptor.hpp"
#include "os/directory.hpp"
#include "os/process.hpp"
#include "protocol.hpp"

// glibc's clone under its other name, which no sanitizer takes for a fork.
extern "C" int __clone(int (*)(void*), void* stack, int flags, void* argument, ...);

namespace zeleak::preload {
namespace {

// A child of the program would send it SIGCHLD, be reaped by its wait() and vanish if it ignores the signal. So the
// command is the child of a go-between that never execs and has no exit signal, which makes it invisible to all three
// (clone(2), wait(2)). Both run in the program's memory while the calling thread is suspended, with every signal
// blocked, and make only raw system calls.
struct Launch {
  const char* path;
  const char* const* arguments;
  const char* const* environment;
  ReporterStreams streams;
  char* command_stack;
  int error = 0;
  int wait_status = -1;
};

// struct sigaction as the kernel has it. All zeros is the default action.
struct KernelAction {
  std::uint64_t handler, flags, restorer, mask;
};

ZELEAK_BEFORE_LIBC int become_command(void* data) {
  auto& launch = *static_cast<Launch*>(data);
  if (launch.streams.output >= 0) syscall(SYS_dup2, launch.streams.output, STDOUT_FILENO);
  syscall(SYS_dup2, launch.streams.error, STDERR_FILENO);
  syscall(SYS_dup2, launch.streams.ledger, kRequestLedgerFd);
  syscall(SYS_fcntl, kRequestLedgerFd, F_SETFD, 0);
  // A program at its limit leaves the command none to open. close_range would need Linux 5.9.
  constexpr int kDescriptorsForCommand = 1024;
  for (int fd = kRequestLedgerFd + 1; fd < kDescriptorsForCommand; ++fd) syscall(SYS_close, fd);
  const std::uint64_t no_signals = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, nullptr, sizeof no_signals);
  syscall(SYS_execve, launch.path, launch.arguments, launch.environment);
  launch.error = errno;
  return 1;
}

ZELEAK_BEFORE_LIBC int go_between(void* data) {
  auto& launch = *static_cast<Launch*>(data);
  static constexpr KernelAction kDefault{};
  for (int signal = 1; signal < NSIG; ++signal) {
    syscall(SYS_rt_sigaction, signal, &kDefault, nullptr, sizeof kDefault.mask);
  }
  const int command = __clone(become_command, launch.command_stack, CLONE_VM | CLONE_VFORK | SIGCHLD, data);
  if (command < 0) {
    launch.error = errno;
  } else {
    syscall(SYS_wait4, command, &launch.wait_status, 0, nullptr);
  }
  return 0;
}

// The kernel's name for this library is absolute and has no symbolic link in it.
std::string command_path() {
  const std::string library = os::file_mapped_at(reinterpret_cast<std::uintptr_t>(&go_between));
  if (!library.starts_with('/')) throw std::runtime_error("cannot tell where libzeleak.so is installed");
  return os::directory_of(os::directory_of(library)) + "/" + kCommandPath;
}

}  // namespace

int run_reporter(const std::vector<std::string>& arguments, const std::vector<std::string>& environment,
                 const ReporterStreams& streams) {
  constexpr std::size_t kStackBytes = std::size_t{64} << 10;
  const std::string path = command_path();
  const auto argv = os::c_strings(arguments);
  const auto envp = os::c_strings(environment);
  std::vector<char> stacks(2 * kStackBytes);
  Launch launch{path.c_str(), argv.data(), envp.data(), streams, stacks.data() + kStackBytes};
  const auto nowhere = streams.error < 0 ? os::Descriptor::open("/dev/null", O_WRONLY) : os::Descriptor();
  if (nowhere) launch.streams.error = nowhere.get();

  const std::uint64_t all_signals = UINT64_MAX;
  std::uint64_t previous = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &previous, sizeof previous);
  const int helper = __clone(go_between, stacks.data() + stacks.size(), CLONE_VM | CLONE_VFORK, &launch);
  if (helper < 0) {
    launch.error = errno;
  } else {
    syscall(SYS_wait4, helper, nullptr, __WCLONE, nullptr);
  }
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous, nullptr, sizeof previous);

  if (launch.error != 0) throw std::system_error(launch.error, std::generic_category(), "cannot run " + path);
  if (!WIFEXITED(launch.wait_status)) throw std::runtime_error(path + " was killed");
  return WEXITSTATUS(launch.wait_status);
}

}  // namespace zeleak::preload
