// One event is destroyed twice and another never. The counts balance, and both bugs are still found.
#include "device.hpp"

int main() {
  const Device device;
  ze_event_pool_handle_t pool = nullptr;
  zeEventPoolCreate(device.context, &kEventPool, 0, nullptr, &pool);

  ze_event_desc_t description{ZE_STRUCTURE_TYPE_EVENT_DESC};
  ze_event_handle_t started = nullptr;
  ze_event_handle_t finished = nullptr;
  zeEventCreate(pool, &description, &started);
  ++description.index;
  zeEventCreate(pool, &description, &finished);

  zeEventDestroy(started);
  zeEventDestroy(started);  // was meant to be `finished`
  zeEventPoolDestroy(pool);
}
