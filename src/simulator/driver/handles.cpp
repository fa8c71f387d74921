// The objects that are nothing but a handle.
#include "simulator/driver/entry.hpp"

namespace zesim {

void offer_handles() {
  CREATES(zeContextCreate, context);
  OFFER(zeContextCreateEx, [](auto, auto, auto count, auto* devices, auto* out) {
    const ze_result_t result = check_all(count, devices);
    return result == kOk ? create("context", out) : result;
  });
  DESTROYS(zeContextDestroy, context);
  OFFER(zeContextGetStatus, succeed);
  OFFER(zeContextSystemBarrier, succeed);
  OFFER(zeContextMakeMemoryResident, succeed);
  OFFER(zeContextEvictMemory, succeed);
  OFFER(zeContextMakeImageResident, succeed);
  OFFER(zeContextEvictImage, succeed);

  CREATES(zeSamplerCreate, sampler);
  DESTROYS(zeSamplerDestroy, sampler);
  offer("zeDeviceImportExternalSemaphoreExt",
        [](ze_device_handle_t, const void*, void* out) { return create("external_semaphore", out); });
  offer("zeDeviceReleaseExternalSemaphoreExt", [](void* it) { return destroy("external_semaphore", it); });

  CREATES(zetDebugAttach, debug_session);
  DESTROYS(zetDebugDetach, debug_session);
  CREATES(zetMetricStreamerOpen, metric_streamer);
  DESTROYS(zetMetricStreamerClose, metric_streamer);
  CREATES(zetMetricQueryPoolCreate, metric_query_pool);
  DESTROYS(zetMetricQueryPoolDestroy, metric_query_pool);
  CREATES(zetMetricQueryCreate, metric_query);
  DESTROYS(zetMetricQueryDestroy, metric_query);
  CREATES(zetTracerExpCreate, driver_tracer);
  DESTROYS(zetTracerExpDestroy, driver_tracer);
}

}  // namespace zesim
