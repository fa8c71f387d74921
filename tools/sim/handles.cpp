// The objects that are nothing but a handle.
#include <level_zero/ze_ddi.h>
#include <level_zero/zet_ddi.h>

#include <tuple>

#include "answers.hpp"
#include "registry.hpp"
#include "tables.hpp"

// For a create whose last argument receives the object, and for a destroy whose last argument is it.
#define CREATES(function, kind) [](auto... arguments) { return create(#function, #kind, last(arguments...)); }
#define DESTROYS(function, kind) [](auto... arguments) { return destroy(#function, #kind, last(arguments...)); }

namespace zesim {
namespace {

template <class... Arguments>
auto last(Arguments... arguments) {
  return std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
}

using Blob = ze_ipc_event_pool_handle_t;  // every IPC handle is 64 bytes

void offer_events() {
  using P = ze_event_pool_dditable_t;
  Table("zeGetEventPool")
      .set(&P::pfnCreate, CREATES(zeEventPoolCreate, event_pool))
      .set(&P::pfnDestroy, DESTROYS(zeEventPoolDestroy, event_pool))
      .set(&P::pfnGetIpcHandle, [](auto, auto* blob) { return answer(blob, {}); })
      .set(&P::pfnOpenIpcHandle, CREATES(zeEventPoolOpenIpcHandle, ipc_event_pool))
      .set(&P::pfnCloseIpcHandle, DESTROYS(zeEventPoolCloseIpcHandle, event_pool))
      .set_at(5, 6, [](void*, Blob) { return kOk; });  // PutIpcHandle

  using E = ze_event_dditable_t;
  Table("zeGetEvent")
      .set(&E::pfnCreate, CREATES(zeEventCreate, event))
      .set(&E::pfnDestroy, DESTROYS(zeEventDestroy, event))
      .set(&E::pfnHostSignal, succeed)
      .set(&E::pfnHostSynchronize, succeed)
      .set(&E::pfnQueryStatus, succeed)
      .set(&E::pfnHostReset, succeed)
      .set(&E::pfnQueryKernelTimestamp, [](auto, auto* times) { return answer(times, {}); })
      .set_at(11, 15, [](void*, void*, void*, void* out) { return create("zeEventCounterBasedCreate", "event", out); })
      .set_at(12, 15, [](void*, Blob* blob) { return answer(blob, {}); })
      .set_at(13, 15,
              [](void*, Blob, void* out) { return create("zeEventCounterBasedOpenIpcHandle", "ipc_event", out); })
      .set_at(14, 15, [](void* event) { return destroy("zeEventCounterBasedCloseIpcHandle", "event", event); });

  offer_extension("zexCounterBasedEventCreate", [](void*, void*, void*, void*, std::uint64_t, void*, void* out) {
    return create("zexCounterBasedEventCreate", "event", out);
  });
  offer_extension("zexCounterBasedEventCreate2",
                  [](void*, void*, void*, void* out) { return create("zexCounterBasedEventCreate2", "event", out); });
  offer_extension("zexCounterBasedEventOpenIpcHandle",
                  [](void*, Blob, void* out) { return create("zexCounterBasedEventOpenIpcHandle", "ipc_event", out); });
  offer_extension("zexCounterBasedEventCloseIpcHandle",
                  [](void* event) { return destroy("zexCounterBasedEventCloseIpcHandle", "event", event); });
}

void offer_tools() {
  Table("zetGetDebug")
      .set(&zet_debug_dditable_t::pfnAttach, CREATES(zetDebugAttach, debug_session))
      .set(&zet_debug_dditable_t::pfnDetach, DESTROYS(zetDebugDetach, debug_session));
  Table("zetGetMetricStreamer")
      .set(&zet_metric_streamer_dditable_t::pfnOpen, CREATES(zetMetricStreamerOpen, metric_streamer))
      .set(&zet_metric_streamer_dditable_t::pfnClose, DESTROYS(zetMetricStreamerClose, metric_streamer));
  Table("zetGetMetricQueryPool")
      .set(&zet_metric_query_pool_dditable_t::pfnCreate, CREATES(zetMetricQueryPoolCreate, metric_query_pool))
      .set(&zet_metric_query_pool_dditable_t::pfnDestroy, DESTROYS(zetMetricQueryPoolDestroy, metric_query_pool));
  Table("zetGetMetricQuery")
      .set(&zet_metric_query_dditable_t::pfnCreate, CREATES(zetMetricQueryCreate, metric_query))
      .set(&zet_metric_query_dditable_t::pfnDestroy, DESTROYS(zetMetricQueryDestroy, metric_query));
  Table("zetGetTracerExp")
      .set(&zet_tracer_exp_dditable_t::pfnCreate, CREATES(zetTracerExpCreate, driver_tracer))
      .set(&zet_tracer_exp_dditable_t::pfnDestroy, DESTROYS(zetTracerExpDestroy, driver_tracer));
}

}  // namespace

void offer_handles() {
  offer_events();
  offer_tools();

  using C = ze_context_dditable_t;
  Table("zeGetContext")
      .set(&C::pfnCreate, CREATES(zeContextCreate, context))
      .set(&C::pfnCreateEx, CREATES(zeContextCreateEx, context), 1)
      .set(&C::pfnDestroy, DESTROYS(zeContextDestroy, context))
      .set(&C::pfnGetStatus, succeed)
      .set(&C::pfnSystemBarrier, succeed)
      .set(&C::pfnMakeMemoryResident, succeed)
      .set(&C::pfnEvictMemory, succeed)
      .set(&C::pfnMakeImageResident, succeed)
      .set(&C::pfnEvictImage, succeed);

  Table("zeGetCommandQueue")
      .set(&ze_command_queue_dditable_t::pfnCreate, CREATES(zeCommandQueueCreate, command_queue))
      .set(&ze_command_queue_dditable_t::pfnDestroy, DESTROYS(zeCommandQueueDestroy, command_queue));

  using F = ze_fence_dditable_t;
  Table("zeGetFence")
      .set(&F::pfnCreate, CREATES(zeFenceCreate, fence))
      .set(&F::pfnDestroy, DESTROYS(zeFenceDestroy, fence))
      .set(&F::pfnHostSynchronize, succeed)
      .set(&F::pfnQueryStatus, succeed)
      .set(&F::pfnReset, succeed);

  Table("zeGetImage")
      .set(&ze_image_dditable_t::pfnCreate, CREATES(zeImageCreate, image))
      .set(&ze_image_dditable_t::pfnDestroy, DESTROYS(zeImageDestroy, image))
      .set_at(4, 5, [](void*, void*, void*, void*, void* out) { return create("zeImageViewCreateExt", "image", out); });
  Table("zeGetImageExp").set(&ze_image_exp_dditable_t::pfnViewCreateExp, CREATES(zeImageViewCreateExp, image), 2);

  Table("zeGetSampler")
      .set(&ze_sampler_dditable_t::pfnCreate, CREATES(zeSamplerCreate, sampler))
      .set(&ze_sampler_dditable_t::pfnDestroy, DESTROYS(zeSamplerDestroy, sampler));

  Table("zeGetPhysicalMem")
      .set(&ze_physical_mem_dditable_t::pfnCreate, CREATES(zePhysicalMemCreate, physical_memory))
      .set(&ze_physical_mem_dditable_t::pfnDestroy, DESTROYS(zePhysicalMemDestroy, physical_memory));

  Table("zeGetDevice")
      .set_at(19, 12,
              [](void*, void*, void* out) {
                return create("zeDeviceImportExternalSemaphoreExt", "external_semaphore", out);
              })
      .set_at(20, 12,
              [](void* it) { return destroy("zeDeviceReleaseExternalSemaphoreExt", "external_semaphore", it); });

  Table("zeGetGraph")
      .set_at(0, 17, [](void*, void*, void* out) { return create("zeGraphCreateExt", "graph", out); })
      .set_at(3, 17, [](void*, void*, void* out) { return create("zeGraphInstantiateExt", "executable_graph", out); })
      .set_at(6, 17, [](void* graph) { return destroy("zeGraphDestroyExt", "graph", graph); });
  Table("zeGetExecutableGraph").set_at(1, 17, [](void* graph) {
    return destroy("zeExecutableGraphDestroyExt", "executable_graph", graph);
  });
  offer_extension("zeGraphCreateExp", [](void*, void* out, void*) { return create("zeGraphCreateExp", "graph", out); });
  offer_extension("zeGraphDestroyExp", [](void* graph) { return destroy("zeGraphDestroyExp", "graph", graph); });
}

}  // namespace zesim
