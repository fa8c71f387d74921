// The rules of ownership for SYCL's objects: calls of the Unified Runtime go in, and records come out.
//
// Only objects on Level Zero are recorded. A context is on it if making it called Level Zero, and any other object if
// its parent is on record. A handle that is not on record is passed over in silence.
#pragma once

#include "tracking/core/sycl_call.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// If one of these cannot record, it notes a gap.
void begin_sycl_call(ThreadState& thread, const SyclCall& call) noexcept;
void end_sycl_call(ThreadState& thread, const SyclCall& call, SyclResult result) noexcept;

// How many share a sycl::buffer, the runtime included.
int owners_of_buffer(const void* buffer) noexcept;

// The program has dropped its last copy of a buffer, and the runtime has taken one, to release it when it is idle.
void note_kept_buffer(ThreadState& thread) noexcept;

// The command that this thread is putting together has scratch memory, which the runtime frees some time after the
// command has run. `memory` may be an allocation that is part of it.
void announce_scratch(ThreadState& thread, std::uint64_t memory) noexcept;

}  // namespace zeleak::tracking
