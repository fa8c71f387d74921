// The ownership rules: what a create puts on record, and what a release takes off it.
#pragma once

#include <atomic>
#include <cstdint>

#include "preload/call.hpp"

namespace zeleak::preload {

class Thread;

// The latest zeleak_mark. Relaxed: the program itself orders a mark against the creates that it means.
inline constinit std::atomic<std::uint32_t> latest_mark = 0;

void begin_lifetime_call(Thread& thread, Call& call);
void end_lifetime_call(Thread& thread, Call& call);

}  // namespace zeleak::preload
