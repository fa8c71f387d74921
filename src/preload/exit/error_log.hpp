// Tells of an error as it happens, so that it stands next to the program's own output, and stops a debugger there.
#pragma once

#include "preload/process/thread.hpp"

namespace zeleak::preload {

void announce_each_error(Thread& thread) noexcept;

// For those that this thread has put on record since it was last called. No lock may be held.
inline void announce_errors(Thread& thread) noexcept {
  if (!thread.new_errors().empty()) [[unlikely]] {
    announce_each_error(thread);
  }
}

}  // namespace zeleak::preload
