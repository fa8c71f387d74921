// Signals and children, for the commands that launch programs.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <vector>

#include "analysis/findings.hpp"

namespace zeleak::command {

// Makes this process the parent of every orphan among its descendants, and has it take signals only when it asks.
class Supervision {
 public:
  Supervision();

  // The next of SIGCHLD and the signals that ask a process to stop or act; si_signo is 0 if none came in time.
  [[nodiscard]] siginfo_t next_signal(double seconds) const;
  // In a child, before exec.
  void restore() const;

  // Once there is no program left to pass them on to. Those that have come already were meant for it.
  void let_signals_interrupt() const;

  static std::vector<pid_t> children();

 private:
  sigset_t watched_{};
  sigset_t original_mask_{};
  struct sigaction original_child_action_ {};
};

// Of every process on the machine.
std::multimap<pid_t, pid_t> children_by_parent();

Ending ending_from(int wait_status);

// On a clock that never steps.
double seconds_now();

}  // namespace zeleak::command
