// How the simulator hears of a system call that is given shared or host memory. The kernel does not raise SIGSEGV for a
// protected page, but fails the call with EFAULT, so the simulator must lift its guards meanwhile.
#pragma once

#include <atomic>
#include <cstddef>

namespace zesim {

struct SystemCallHooks {
  // Says whether `after` is to be called. `is_write` is about the buffer, so it is true for `read`.
  std::atomic<bool (*)(const void* buffer, std::size_t size, bool is_write)> before;
  std::atomic<void (*)()> after;
};

// libzeleak_system_calls.so exports them under this name.
inline constexpr const char* kSystemCallHooks = "zesim_system_call_hooks";

}  // namespace zesim
