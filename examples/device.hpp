// What every example needs first: a driver, a device and a context.
#pragma once

#include <level_zero/ze_api.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

struct Device {
  Device() {
    std::uint32_t one = 1;
    const ze_context_desc_t description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    if (zeInit(0) != ZE_RESULT_SUCCESS || zeDriverGet(&one, &driver) != ZE_RESULT_SUCCESS ||
        zeDeviceGet(driver, &one, &handle) != ZE_RESULT_SUCCESS ||
        zeContextCreate(driver, &description, &context) != ZE_RESULT_SUCCESS) {
      std::fputs("no Level Zero device; try zeleak run --simulate\n", stderr);
      std::exit(1);
    }
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() { zeContextDestroy(context); }

  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t handle = nullptr;
  ze_context_handle_t context = nullptr;
};

inline constexpr ze_device_mem_alloc_desc_t kDeviceMemory{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
inline constexpr ze_event_pool_desc_t kEventPool{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, 0, 1U << 20};
