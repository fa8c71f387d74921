// Turns what the simulator has seen into errors, with the stacks that only the tracer knows.
#pragma once

#include "channel.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

void record_fault(ThreadState& thread, const channel::Fault& fault);

}  // namespace zeleak::tracking
