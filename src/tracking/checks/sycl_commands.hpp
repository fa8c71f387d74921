// The rules for SYCL's commands, waits and frees. All but the check of a free's pointer apply only with check-uses.
#pragma once

#include "tracking/core/sycl_call.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// Before the runtime has the call. `queue` has no link if the call has none, or it is not on record.
void begin_sycl_command(ThreadState& thread, const SyclCall& call, const LiveHandle& queue);
// After it has succeeded. Nothing can wait for the command before this, since its event is not known until then.
void end_sycl_command(ThreadState& thread, const SyclCall& call, std::uint64_t event, ledger::Ref stack);

// The last reference to this object is going.
void check_sycl_release(ThreadState& thread, const SyclCall& call, const ledger::Object& object);

// The pointer that is being freed is not that of a live allocation. Returns the start of the one that it is inside.
std::optional<std::uint64_t> check_stray_free(ThreadState& thread, const SyclCall& call, std::uint64_t pointer,
                                              const ledger::Found& exact);

}  // namespace zeleak::tracking
