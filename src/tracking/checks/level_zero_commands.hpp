// The rules for the Level Zero commands, waits and releases that the program makes itself. They apply with check-uses.
#pragma once

#include "tracking/core/call.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// A command goes on record before it is forwarded, since another thread may wait for it before this call returns.
void begin_command(ThreadState& thread, Call& call);
void end_command(ThreadState& thread, const Call& call);

// After a list or queue was made.
void note_new_list(ThreadState& thread, const Call& call);

// Before the release of this live object is forwarded.
void check_release(ThreadState& thread, Call& call, const ledger::Object& object);

}  // namespace zeleak::tracking
