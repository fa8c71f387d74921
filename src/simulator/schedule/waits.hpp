// How the program learns that work has ended. It needs the lock.
#pragma once

#include "simulator/core/clock.hpp"
#include "simulator/core/registry.hpp"

namespace zesim {

// What an event, a fence or a stream stands for, where missing waits are checked.
struct Progress {
  Clock clock;
  std::uint64_t ended_at = 0;
  unsigned refused_polls = 0;
};

// As `await`. If that succeeds, the program knows of the end of those commands. `progress` must outlive the wait.
ze_result_t await_work(const std::function<bool()>& is_done, Progress& progress, std::uint64_t nanoseconds);

// For a call that waits for them in passing, or lets others do so unseen.
void observe(const Clock& clock);

// Called by the thread that submits a command.
void note_submitter();

}  // namespace zesim
