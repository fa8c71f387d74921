// The slow path, which serves every call: what the rules do before it is forwarded, and after it has returned.
// Calls go in, and records come out in the ledger. Nothing here calls Level Zero, the dynamic linker or another
// process.
#pragma once

#include "tracking/core/call.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// If either cannot record, it notes a gap. The first may put a private slot in place of the caller's for a build log.
void begin_call(ThreadState& thread, Call& call) noexcept;
void end_call(ThreadState& thread, Call& call) noexcept;

// Hands the caller the build log that went into the private slot. It needs no ledger.
inline void pass_on_log(const Call& call) {
  if (call.callers_log != nullptr && call.log != 0) *call.callers_log = call.log;
}

}  // namespace zeleak::tracking
