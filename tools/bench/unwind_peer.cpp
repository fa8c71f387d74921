// A preload that only takes a stack in both calls with libunwind, as heaptrack does, and records nothing.
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <libunwind.h>

#include <array>

namespace {

[[gnu::always_inline]] inline void take_stack() {
  constexpr int kDepth = 64;
  std::array<void*, kDepth> frames;
  unw_backtrace(frames.data(), kDepth);
}

}  // namespace

ze_result_t zeEventCreate(ze_event_pool_handle_t hEventPool, const ze_event_desc_t* desc, ze_event_handle_t* phEvent) {
  static const auto real = reinterpret_cast<decltype(&zeEventCreate)>(dlsym(RTLD_NEXT, "zeEventCreate"));
  take_stack();
  return real(hEventPool, desc, phEvent);
}

ze_result_t zeEventDestroy(ze_event_handle_t hEvent) {
  static const auto real = reinterpret_cast<decltype(&zeEventDestroy)>(dlsym(RTLD_NEXT, "zeEventDestroy"));
  take_stack();
  return real(hEvent);
}
