// The driver and its devices: what they say of themselves.
#include <level_zero/ze_ddi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "answers.hpp"
#include "registry.hpp"
#include "tables.hpp"

namespace zesim {
namespace {

constexpr int kMaxDevices = 8;
constexpr std::uint32_t kIntelVendorId = 0x8086;
constexpr std::uint32_t kIpVersionType = 0x1000f;
constexpr std::uint32_t kIpVersion =
    0x030f0007;  // below 0x05004000, so SYCL takes its v1 adapter unless told otherwise

constexpr std::uint32_t kDdiHandlesType = 0x20027;

struct Cells {
  Cell driver;
  Cell default_context;
  std::array<Cell, kMaxDevices> devices;
};

// Sets the first field of each struct of that type in the chain.
void answer_chained(void* chain, std::uint32_t type, std::uint32_t value) {
  for (auto* next = static_cast<ze_base_properties_t*>(chain); next != nullptr;
       next = static_cast<ze_base_properties_t*>(next->pNext)) {
    std::uint32_t found = 0;  // newer types are outside the range of the oldest headers' enum
    std::memcpy(&found, &next->stype, sizeof found);
    if (found == type) *reinterpret_cast<std::uint32_t*>(next + 1) = value;
  }
}

std::uint32_t device_count() {
  const char* text = std::getenv("ZELEAK_SIMULATE_DEVICES");
  return static_cast<std::uint32_t>(
      std::clamp<long>(text == nullptr ? 1 : std::strtol(text, nullptr, 10), 1, kMaxDevices));
}

// The two-call idiom: with no room, say how many there are.
template <class Item, class Fill>
ze_result_t enumerate(std::uint32_t* count, Item* items, std::uint32_t available, Fill fill) {
  if (count == nullptr) return kBadPointer;
  const bool fills = *count != 0 && items != nullptr;
  *count = fills ? std::min(*count, available) : available;
  for (std::uint32_t i = 0; fills && i < *count; ++i) fill(items[i], i);
  return kOk;
}

template <class Item>
ze_result_t none(std::uint32_t* count, Item* items) {
  return enumerate(count, items, 0, [](Item&, std::uint32_t) {});
}

ze_result_t list_drivers(std::uint32_t* count, ze_driver_handle_t* drivers) {
  return enumerate(count, drivers, 1, [](auto& driver, auto) {
    driver = reinterpret_cast<ze_driver_handle_t>(&immortal<Cells>().driver);
  });
}

ze_result_t device_properties(ze_device_handle_t device, ze_device_properties_t* properties) {
  return describe(properties, [&](ze_device_properties_t& p) {
    p.type = ZE_DEVICE_TYPE_GPU;
    p.vendorId = kIntelVendorId;
    p.deviceId = 0x0bd5;
    p.coreClockRate = 1600;
    p.maxMemAllocSize = kMemoryBytes;
    p.maxHardwareContexts = 64;
    p.numThreadsPerEU = p.numEUsPerSubslice = p.numSubslicesPerSlice = 8;
    p.physicalEUSimdWidth = 16;
    p.numSlices = 1;
    p.timerResolution = p.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1'000'000'000 : 1;
    p.timestampValidBits = p.kernelTimestampValidBits = 64;
    p.uuid.id[0] =
        static_cast<std::uint8_t>(1 + (reinterpret_cast<std::uintptr_t>(device) / sizeof(Cell)) % kMaxDevices);
    std::snprintf(p.name, sizeof p.name, "zeleak simulated GPU");
    answer_chained(p.pNext, kIpVersionType, kIpVersion);
  });
}

void offer_driver() {
  using G = ze_global_dditable_t;
  Table("zeGetGlobal")
      .set(&G::pfnInit,
           [](ze_init_flags_t flags) {
             return flags == 0 || (flags & ZE_INIT_FLAG_GPU_ONLY) != 0 ? kOk : ZE_RESULT_ERROR_UNINITIALIZED;
           })
      .set_at(1, 10,
              [](std::uint32_t* count, ze_driver_handle_t* drivers, void*) { return list_drivers(count, drivers); });

  using T = ze_driver_dditable_t;
  Table("zeGetDriver")
      .set(&T::pfnGet, list_drivers)
      .set(&T::pfnGetApiVersion,
           [](auto, ze_api_version_t* version) {
             return answer(reinterpret_cast<std::uint32_t*>(version), ZE_MAKE_VERSION(1U, 13U));
           })
      .set(&T::pfnGetProperties,
           [](auto, auto* properties) {
             return describe(properties, [](auto& p) {
               p.driverVersion = 0x01038000;
               answer_chained(p.pNext, kDdiHandlesType, offers_ddi_handles() ? 1 : 0);
             });
           })
      .set(&T::pfnGetIpcProperties,
           [](auto, auto* properties) {
             return describe(properties,
                             [](auto& p) { p.flags = ZE_IPC_PROPERTY_FLAG_MEMORY | ZE_IPC_PROPERTY_FLAG_EVENT_POOL; });
           })
      .set(&T::pfnGetExtensionProperties, [](auto, auto* count, auto* items) { return none(count, items); })
      .set(
          &T::pfnGetExtensionFunctionAddress,
          [](auto, const char* name, void** function) {
            void* found = name == nullptr ? nullptr : find_extension(name);
            return found == nullptr ? kBadArgument : answer(function, found);
          },
          1)
      .set_at(8, 14, [](void*) -> void* { return &immortal<Cells>().default_context; });
}

}  // namespace

void offer_devices() {
  offer_driver();
  using T = ze_device_dditable_t;
  Table("zeGetDevice")
      .set(&T::pfnGet,
           [](auto, auto* count, auto* devices) {
             return enumerate(count, devices, device_count(), [](auto& device, std::uint32_t i) {
               device = reinterpret_cast<ze_device_handle_t>(&immortal<Cells>().devices[i]);
             });
           })
      .set(&T::pfnGetSubDevices, [](auto, auto* count, auto* items) { return none(count, items); })
      .set(&T::pfnGetProperties, device_properties)
      .set(&T::pfnGetComputeProperties,
           [](auto, auto* properties) {
             return describe(properties, [](auto& p) {
               p.maxTotalGroupSize = p.maxGroupSizeX = p.maxGroupSizeY = p.maxGroupSizeZ = 1024;
               p.maxGroupCountX = p.maxGroupCountY = p.maxGroupCountZ = UINT32_MAX;
               p.maxSharedLocalMemory = 128 << 10;
               p.numSubGroupSizes = 2;
               p.subGroupSizes[0] = 16;
               p.subGroupSizes[1] = 32;
             });
           })
      .set(&T::pfnGetModuleProperties,
           [](auto, auto* properties) {
             return describe(properties, [](auto& p) {
               p.spirvVersionSupported = ZE_MAKE_VERSION(1, 4);
               p.flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
               p.maxArgumentsSize = 2048;
             });
           })
      .set(&T::pfnGetCommandQueueGroupProperties,
           [](auto, auto* count, auto* groups) {
             return enumerate(count, groups, 1, [](auto& group, auto) {
               group.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
               group.maxMemoryFillPatternSize = 128;
               group.numQueues = 1;
             });
           })
      .set(&T::pfnGetMemoryProperties,
           [](auto, auto* count, auto* memories) {
             return enumerate(count, memories, 1, [](auto& memory, auto) {
               describe(&memory, [](auto& p) { p.totalSize = kMemoryBytes; });
             });
           })
      .set(&T::pfnGetMemoryAccessProperties,
           [](auto, auto* properties) {
             return describe(properties, [](auto& p) {
               p.hostAllocCapabilities = p.deviceAllocCapabilities = p.sharedSingleDeviceAllocCapabilities =
                   ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
             });
           })
      .set(&T::pfnGetCacheProperties,
           [](auto, auto* count, auto* caches) {
             return enumerate(count, caches, 1,
                              [](auto& cache, auto) { describe(&cache, [](auto& p) { p.cacheSize = 1 << 20; }); });
           })
      .set(&T::pfnGetImageProperties, [](auto, auto* properties) { return describe(properties, [](auto&) {}); })
      .set(&T::pfnGetP2PProperties,
           [](auto, auto, auto* properties) {
             return describe(properties, [](auto& p) { p.flags = ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS; });
           })
      .set(&T::pfnCanAccessPeer, [](auto, auto, ze_bool_t* can) { return answer(can, ze_bool_t{1}); })
      .set(&T::pfnGetStatus, succeed)
      .set(
          &T::pfnGetGlobalTimestamps,
          [](auto, std::uint64_t* host, std::uint64_t* device) {
            const auto now = static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
            return answer(host, now) == kOk ? answer(device, now) : kBadPointer;
          },
          1)
      .set_at(18, 7, [](void*, void** root) { return answer<void*>(root, nullptr); });  // GetRootDevice
}

}  // namespace zesim
