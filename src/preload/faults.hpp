// Lifetime errors: checking the handles that a call is given, and putting errors on record.
//
// An error goes on record before the call is forwarded, because the driver may crash in it. When unsure, say nothing.
#pragma once

#include <cstdint>

#include "ledger/objects.hpp"
#include "preload/call.hpp"
#include "preload/thread.hpp"

namespace zeleak::preload {

// Null if nothing was recorded.
ledger::Fault* record_fault(Thread& thread, Call& call, FindingType type, Kind kind, ledger::Ref created_stack,
                            ledger::Ref destroyed_stack = 0);

// Set when a driver tells the loader that it is going, and when the destructors of libraries begin to run. It is only
// read after a call has failed, which the program itself orders against these.
inline constinit std::atomic<bool> shutdown_has_begun = false;

// The result alone does not tell: the loader gives the same for a function that a driver lacks, and for a handle that
// was destroyed.
inline bool came_after_shutdown(const Call& call) {
  return call.result() == Result::uninitialized && shutdown_has_begun.load(std::memory_order_relaxed);
}

// Records `parent-destroyed-first` if that is so of this live object.
void check_parent(Thread& thread, Call& call, const ledger::Object& object);

// The live object that a call uses, if it is known. Records an error if the object or its parent has gone.
Known check_use(Thread& thread, Call& call, Kind family, std::uint64_t value);

// All `handle` and `handles` arguments.
void check_uses(Thread& thread, Call& call);

// Takes back the call's errors if its result shows that they may be none.
void reconsider_faults(Thread& thread, const Call& call);

}  // namespace zeleak::preload
