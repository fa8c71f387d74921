#include "preload/exit/crash_guard.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace zeleak::preload {
namespace {

// Not for ever: the thread may hold a lock that the report needs, and a crash is better than a hang.
constexpr unsigned kStoppedSeconds = 120;

constinit std::atomic<long> exiting_thread = 0;

void stop_thread(int number, siginfo_t* info, void* /*context*/) {
  const bool is_own_crash = info->si_code > 0 || info->si_pid == getpid();
  if (is_own_crash && syscall(SYS_gettid) != exiting_thread) sleep(kStoppedSeconds);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

CrashGuard::CrashGuard() noexcept {
  exiting_thread = syscall(SYS_gettid);
  struct sigaction action {};
  action.sa_sigaction = stop_thread;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);  // nothing may cut the sleep short
  for (std::size_t i = 0; i < kCrashes.size(); ++i) sigaction(kCrashes.at(i), &action, &previous_.at(i));
}

CrashGuard::~CrashGuard() {
  for (std::size_t i = 0; i < kCrashes.size(); ++i) sigaction(kCrashes.at(i), &previous_.at(i), nullptr);
}

}  // namespace zeleak::preload
