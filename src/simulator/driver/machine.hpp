// The simulated machine: its driver, its devices and their memory. It needs the lock.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "simulator/core/registry.hpp"
#include "simulator/core/settings.hpp"

namespace zesim {

inline constexpr std::size_t kPageBytes = std::size_t{64} << 10;

struct Store {
  std::uint64_t size = 0;
  std::uint64_t used = 0;
  std::uint64_t peak = 0;

  void take(std::uint64_t bytes) { peak = std::max(peak, used += bytes); }
  [[nodiscard]] std::uint64_t free() const { return size - used; }
};

struct Device {
  static constexpr std::string_view kKind = "device";
  std::uint8_t index = 0;
  Store memory;
  void* memory_module = nullptr;  // as sysman knows it

  [[nodiscard]] ze_device_uuid_t uuid() const { return {{static_cast<std::uint8_t>(index + 1)}}; }
};

struct Machine {
  Machine();

  ze_driver_handle_t driver;
  ze_context_handle_t default_context;
  std::vector<ze_device_handle_t> devices;
  Store host_memory;
};

ze_result_t list_drivers(std::uint32_t* count, ze_driver_handle_t* drivers);
ze_result_t list_devices(ze_driver_handle_t driver, std::uint32_t* count, ze_device_handle_t* devices);

}  // namespace zesim
