// The `fail` option, and the numbering of calls from which the sweep learns what to fail.
#pragma once

#include "tracking/core/call.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// Counts an acquire or release, and marks it as failing if it is the one.
void number_call(ThreadState& thread, Call& call);

// What a real driver would say.
Result injected_error(const Function& row) noexcept;

// A build or link is made for real, so that there is a real log.
inline bool fails_after_forwarding(const Function& row) {
  return id_of(row) == FunctionId::zeModuleCreate || id_of(row) == FunctionId::zeModuleDynamicLink;
}

}  // namespace zeleak::tracking
