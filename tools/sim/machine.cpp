#include "machine.hpp"

#include <algorithm>
#include <cstdlib>

#include "answers.hpp"

namespace zesim {
namespace {

constexpr std::uint64_t kMaxDevices = 8;
constexpr std::uint64_t kUsualMemoryBytes = std::uint64_t{16} << 30;

std::uint64_t number_from(const char* variable, std::uint64_t usual) {
  const char* text = std::getenv(variable);
  const std::uint64_t number = text == nullptr ? 0 : std::strtoull(text, nullptr, 10);
  return number == 0 ? usual : number;
}

}  // namespace

Machine::Machine()
    : driver(static_cast<ze_driver_handle_t>(add_permanent("driver"))),
      default_context(static_cast<ze_context_handle_t>(add_permanent("context"))) {
  const std::uint64_t bytes = number_from("ZESIM_MEMORY", kUsualMemoryBytes);
  host_memory.size = std::max(bytes, kUsualMemoryBytes);
  while (devices.size() < std::min(number_from("ZELEAK_SIMULATE_DEVICES", 1), kMaxDevices)) {
    const auto device = std::make_shared<Device>(Device{static_cast<std::uint8_t>(devices.size()), {bytes}});
    device->memory_module = add_permanent("memory_module", {device, &device->memory});
    devices.push_back(static_cast<ze_device_handle_t>(add_permanent(Device::kKind, device)));
  }
}

bool executes_kernels() {
  static const bool kExecutes = number_from("ZESIM_KERNELS", 0) != 0;
  return kExecutes;
}

ze_result_t list_drivers(std::uint32_t* count, ze_driver_handle_t* drivers) {
  return enumerate(count, drivers, 1, [](auto& driver, auto) { driver = immortal<Machine>().driver; });
}

ze_result_t list_devices(ze_driver_handle_t /*driver*/, std::uint32_t* count, ze_device_handle_t* devices) {
  const auto& all = immortal<Machine>().devices;
  return enumerate(count, devices, all.size(), [&](auto& device, std::uint32_t i) { device = all[i]; });
}

}  // namespace zesim
