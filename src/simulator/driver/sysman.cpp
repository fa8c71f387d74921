// As much of system management as it takes to ask how much memory is free. Its drivers and devices are the core's.
#include <cstdio>

#include "simulator/driver/answers.hpp"
#include "simulator/driver/entry.hpp"
#include "simulator/driver/machine.hpp"

namespace zesim {
namespace {

ze_result_t device_by_uuid(ze_device_uuid_t uuid, ze_device_handle_t* out, ze_bool_t* on_sub_device) {
  for (auto* device : immortal<Machine>().devices) {
    if (!std::ranges::equal(state_of<Device>(device).uuid().id, uuid.id)) continue;
    answer(on_sub_device, ze_bool_t{0});
    return answer(out, device);
  }
  return kBadArgument;
}

}  // namespace

void offer_sysman() {
  offer("zesInit", [](std::uint32_t) { return kOk; });
  offer("zesDriverGet", [](std::uint32_t* count, ze_driver_handle_t* drivers) { return list_drivers(count, drivers); });
  offer("zesDeviceGet", [](ze_driver_handle_t driver, std::uint32_t* count, ze_device_handle_t* devices) {
    return list_devices(driver, count, devices);
  });
  offer("zesDriverGetDeviceByUuidExp",
        [](ze_driver_handle_t, ze_device_uuid_t uuid, ze_device_handle_t* out, ze_bool_t* on_sub_device,
           std::uint32_t*) { return device_by_uuid(uuid, out, on_sub_device); });
  OFFER(zesDeviceEnumMemoryModules, [](auto device, auto* count, auto* modules) {
    return enumerate(count, modules, 1, [&](auto& found, auto) {
      found = static_cast<zes_mem_handle_t>(state_of<Device>(device).memory_module);
    });
  });
  OFFER(zesMemoryGetProperties, [](auto memory, auto* properties) {
    return describe(properties, [&](auto& p) {
      p.location = ZES_MEM_LOC_DEVICE;
      p.physicalSize = state_of<Store>(memory).size;
      p.busWidth = p.numChannels = -1;  // unknown
    });
  });
  OFFER(zesMemoryGetState, [](auto memory, auto* state) {
    return describe(state, [&](auto& p) {
      p.health = ZES_MEM_HEALTH_OK;
      p.free = state_of<Store>(memory).free();
      p.size = state_of<Store>(memory).size;
    });
  });
}

}  // namespace zesim
