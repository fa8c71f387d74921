#include "supervision.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "interruption.hpp"
#include "os/process.hpp"
#include "os/text.hpp"

namespace zeleak::command {

Supervision::Supervision() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // If SIGCHLD is ignored, the kernel reaps children and their statuses are lost.
  struct sigaction standard {};
  sigaction(SIGCHLD, &standard, &original_child_action_);
  sigemptyset(&watched_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM}) {
    sigaddset(&watched_, signal);
  }
  sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
}

siginfo_t Supervision::next_signal(double seconds) const {
  const auto nanoseconds = static_cast<long>(std::max(seconds, 0.0) * 1e9);
  const timespec limit{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  siginfo_t signal{};
  return sigtimedwait(&watched_, &signal, &limit) < 0 ? siginfo_t{} : signal;
}

void Supervision::restore() const {
  sigaction(SIGCHLD, &original_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

void Supervision::let_signals_interrupt() const {
  while (next_signal(0).si_signo != 0) {
  }
  end_on_interruption();
}

std::vector<pid_t> Supervision::children() {
  std::vector<pid_t> found;
  for (const auto& [parent, child] : children_by_parent()) {
    if (parent == getpid()) found.push_back(child);
  }
  return found;
}

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = number_in<pid_t>(entry.path().filename().native());
    const auto status = pid ? os::status_of(*pid) : std::nullopt;
    if (pid && status) children.emplace(status->parent, *pid);
  }
  return children;
}

Ending ending_from(int wait_status) {
  return WIFSIGNALED(wait_status) ? Ending{Ending::How::signal, WTERMSIG(wait_status)}
                                  : Ending{Ending::How::exit, WEXITSTATUS(wait_status)};
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace zeleak::command
