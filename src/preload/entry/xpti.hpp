// The way into SYCL: the tracing layer of the Unified Runtime, which tells an XPTI dispatcher of each call.
//
// Two variables switch it on. Only the runtime is told that they are set, when it asks for them, so the program and its
// children see no change. If the user has named a dispatcher, that one stays, and we listen in on what it is told.
#pragma once

#include "tracking/core/ledger_writer.hpp"

namespace zeleak::preload {

// For a call that initialises Level Zero. If it comes from a SYCL runtime that is unknown or untraced, says so.
void note_sycl_release(tracking::LedgerWriter& writer, std::uintptr_t caller);

}  // namespace zeleak::preload
