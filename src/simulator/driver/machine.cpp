#include "simulator/driver/machine.hpp"

#include <algorithm>

#include "simulator/driver/answers.hpp"

namespace zesim {

Machine::Machine()
    : driver(static_cast<ze_driver_handle_t>(add_permanent("driver"))),
      default_context(static_cast<ze_context_handle_t>(add_permanent("context"))) {
  const std::uint64_t bytes = settings().memory_bytes;
  host_memory.size = std::max(bytes, kUsualMemoryBytes);
  while (devices.size() < settings().devices) {
    const auto device = std::make_shared<Device>(Device{static_cast<std::uint8_t>(devices.size()), {bytes}});
    device->memory_module = add_permanent("memory_module", {device, &device->memory});
    devices.push_back(static_cast<ze_device_handle_t>(add_permanent(Device::kKind, device)));
  }
}

ze_result_t list_drivers(std::uint32_t* count, ze_driver_handle_t* drivers) {
  return enumerate(count, drivers, 1, [](auto& driver, auto) { driver = immortal<Machine>().driver; });
}

ze_result_t list_devices(ze_driver_handle_t /*driver*/, std::uint32_t* count, ze_device_handle_t* devices) {
  const auto& all = immortal<Machine>().devices;
  return enumerate(count, devices, all.size(), [&](auto& device, std::uint32_t i) { device = all[i]; });
}

}  // namespace zesim
