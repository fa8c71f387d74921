// A user's XPTI subscriber. It prints how many calls and tasks it was told of.
#include <xpti/xpti_trace_framework.h>

#include <cstdio>
#include <string_view>

namespace {

struct Counts {
  ~Counts() { std::printf("allocations %d, tasks %d\n", allocations, tasks); }
  int allocations = 0;
  int tasks = 0;
} counts;

void on_call(std::uint16_t, xpti::trace_event_data_t*, xpti::trace_event_data_t*, std::uint64_t, const void* data) {
  if (std::string_view(static_cast<const xpti::function_with_args_t*>(data)->function_name) == "urUSMDeviceAlloc") {
    ++counts.allocations;
  }
}

void on_task(std::uint16_t, xpti::trace_event_data_t*, xpti::trace_event_data_t*, std::uint64_t, const void*) {
  ++counts.tasks;
}

}  // namespace

XPTI_CALLBACK_API void xptiTraceInit(unsigned /*major*/, unsigned /*minor*/, const char* /*version*/,
                                     const char* name) {
  const std::string_view stream = name;
  if (stream == "ur.call") {
    xptiRegisterCallback(xptiRegisterStream(name),
                         static_cast<std::uint16_t>(xpti::trace_point_type_t::function_with_args_begin), on_call);
  }
  if (stream == "sycl") xptiRegisterCallback(xptiRegisterStream(name), xpti::trace_task_begin, on_task);
}

XPTI_CALLBACK_API void xptiTraceFinish(const char* /*name*/) {}
