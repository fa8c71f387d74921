// Turns what the simulator has seen into errors, with the stacks that only the tracer knows.
#pragma once

#include "channel.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// Null if nothing was recorded.
ledger::Error* record_fault(ThreadState& thread, const channel::Fault& fault);

inline void withdraw(ledger::Error& error) { ledger::shared(error.count).fetch_sub(1, std::memory_order_relaxed); }

}  // namespace zeleak::tracking
