// Starting the tracer, and the hooks that follow the process through start-up, fork and exit.
#pragma once

#include <exception>

#include "preload/process/thread.hpp"

namespace zeleak::preload {

// Starts the tracer and the thread if need be. Null if nothing can be recorded. The thread must be marked as busy.
Thread* current_thread() noexcept;

// For a failure outside any call. Starts the tracer if need be.
void note_gap(const std::exception& cause) noexcept;

// Notes a gap for each library that reaches a loader unseen. Leaves errno alone.
void note_blind_spots() noexcept;

}  // namespace zeleak::preload
