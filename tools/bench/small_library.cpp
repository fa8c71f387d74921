// The benchmark loads a thousand copies of this.
#include <level_zero/ze_api.h>

extern "C" ze_result_t use_an_event(ze_event_pool_handle_t pool) {
  constexpr ze_event_desc_t kEvent{ZE_STRUCTURE_TYPE_EVENT_DESC};
  ze_event_handle_t event = nullptr;
  // A library that cannot know who else uses Level Zero starts it again.
  const bool made = zeInit(0) == ZE_RESULT_SUCCESS && zeEventCreate(pool, &kEvent, &event) == ZE_RESULT_SUCCESS;
  return made ? zeEventDestroy(event) : ZE_RESULT_ERROR_UNKNOWN;
}
