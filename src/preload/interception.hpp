// What happens around a forwarded call. Nothing here lets an exception out, or holds a lock when it returns.
#pragma once

#include "preload/call.hpp"

namespace zeleak::preload {

class Thread;

// Always sets a target: where there is no real function, one that returns the loader's error for that.
void find_target(Call& call) noexcept;

// Null if the call is only to be forwarded.
Thread* before_forwarding(Call& call) noexcept;
void after_forwarding(Thread& thread, Call& call) noexcept;

}  // namespace zeleak::preload
