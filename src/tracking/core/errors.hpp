// Lifetime errors: checking the handles that a call is given, and putting errors on record.
//
// An error goes on record before the call is forwarded, because the driver may crash in it. When unsure, say nothing.
#pragma once

#include <cstdint>

#include "ledger/write/objects.hpp"
#include "tracking/core/call.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// Null if nothing was recorded.
ledger::Error* record_error(ThreadState& thread, Call& call, FindingType type, Kind kind, ledger::Ref created_stack,
                            ledger::Ref destroyed_stack = 0);

// The result alone does not tell: the loader gives the same for a function that a driver lacks, and for a handle that
// was destroyed.
inline bool came_after_shutdown(const LedgerWriter& writer, const Call& call) {
  return call.result() == Result::uninitialized && writer.inherited.shutdown_has_begun.load(std::memory_order_relaxed);
}

// Whether an object that we never saw created may have taken the address of one that we saw destroyed.
bool may_miss_creates(LedgerWriter& writer);

// Records `parent-destroyed-first` if that is so of this live object.
void check_parent(ThreadState& thread, Call& call, const ledger::Object& object);

// The live object that a call uses, if it is known. Records an error if the object or its parent has gone.
LiveHandle check_use(ThreadState& thread, Call& call, Kind family, std::uint64_t value);

// All `handle` and `handles` arguments.
void check_uses(ThreadState& thread, Call& call);

// Takes back the call's errors if its result shows that they may be none.
void reconsider_errors(LedgerWriter& writer, const Call& call);

}  // namespace zeleak::tracking
