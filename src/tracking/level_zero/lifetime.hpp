// The ownership rules: what a create puts on record, and what a release takes off it.
#pragma once

#include <cstdint>
#include <span>

#include "tracking/core/call.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

void begin_acquire(Call& call);
void end_acquire(ThreadState& thread, const Call& call);

void begin_release(ThreadState& thread, Call& call);
void end_release(ThreadState& thread, Call& call);

// The values of the objects, other than a log, that a create has yielded.
std::span<const std::uint64_t> acquired_values(const Call& call);

}  // namespace zeleak::tracking
