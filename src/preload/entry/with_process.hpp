#pragma once

#include <cerrno>
#include <cstddef>
#include <exception>

#include "preload/process/process.hpp"
#include "tracking/core/busy.hpp"

namespace zeleak::preload {

// Acts for the program, if the tracer has started and has a ledger. Gives 0 otherwise.
template <class Action>
std::size_t with_process(Action action) noexcept {
  const tracking::Busy busy;
  const Process* process = Process::of_this_process();
  if (busy.is_reentry() || process == nullptr || process->writer() == nullptr) return 0;
  const int saved_errno = errno;
  std::size_t result = 0;
  try {
    const os::Uncancellable guard;
    result = action(*process);
  } catch (const std::exception& error) {
    process->writer()->journal.note_gap(error);
  }
  errno = saved_errno;
  return result;
}

}  // namespace zeleak::preload
