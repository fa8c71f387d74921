// What the process does around a call that takes the slow path. Nothing here lets an exception out, or holds a lock
// when it returns.
#pragma once

#include "preload/entry/routes.hpp"
#include "preload/process/thread.hpp"
#include "tracking/core/call.hpp"

namespace zeleak::preload {

// Never null: where there is no real function, one that returns the loader's error for that.
void* find_target(const tracking::Call& call, Route route) noexcept;

// Null if the call is only to be forwarded.
Thread* before_forwarding(tracking::Call& call, Route route) noexcept;
void after_forwarding(Thread& thread, tracking::Call& call, const void* target) noexcept;

// The loader's zeModuleDestroy, or null.
void* module_destroyer() noexcept;

}  // namespace zeleak::preload
