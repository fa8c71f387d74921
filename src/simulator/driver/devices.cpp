// What the devices say of themselves.
#include <dlfcn.h>
#include <execinfo.h>

#include <cstdio>

#include "simulator/core/notes.hpp"
#include "simulator/cpu/opencl.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/entry.hpp"
#include "simulator/driver/machine.hpp"

namespace zesim {
namespace {

constexpr std::uint32_t kIntelVendorId = 0x8086;
constexpr std::uint32_t kIpVersionType = 0x1000f;
constexpr std::uint32_t kUsableMemoryType = 0x20041;
// Below 0x05004000, so SYCL takes its v1 adapter unless told otherwise.
constexpr std::uint32_t kIpVersion = 0x030f0007;
// For that version oneMKL chooses code that only a GPU's compiler takes, and for this one, Tiger Lake's, plain SPIR-V.
constexpr std::uint32_t kExecutingIpVersion = 0x03000000;
// By this, the v1 adapter chooses immediate lists, which hold no command back.
constexpr std::uint32_t kDeviceId = 0x0bd5;

// Every real GPU has so many. llama.cpp divides by a sixteenth of their number.
constexpr std::uint32_t kFewestComputeUnits = 16;

// Where kernels execute, a device can do what the CPU runtime can.
const opencl::Limits& limits() { return settings().executes_kernels ? opencl::limits() : immortal<opencl::Limits>(); }

// oneMKL's FFT asks for the properties to find the same device in OpenCL, and that is all that the simulator sees of
// it.
void note_if_asked_for_fft() {
  std::array<void*, 16> frames{};
  const auto is_that_search = [](void* frame) {
    Dl_info place{};
    return dladdr(frame, &place) != 0 && place.dli_sname != nullptr &&
           std::strstr(place.dli_sname, "mkl_gpu_map_l0_to_cl") != nullptr;
  };
  const auto is_fft = [](void* frame) {
    Dl_info place{};
    return dladdr(frame, &place) != 0 && std::strstr(place.dli_fname, "libmkl_sycl_dft") != nullptr;
  };
  {
    const Unlocked unlocked;  // these take the dynamic linker's lock
    const auto stack = std::span(frames).first(static_cast<std::size_t>(backtrace(frames.data(), frames.size())));
    if (std::ranges::none_of(stack, is_fft) || std::ranges::none_of(stack, is_that_search)) return;
  }
  note(
      "oneMKL's FFT cannot run on the simulator: it has Intel's OpenCL GPU driver compile its kernels into GPU "
      "binaries, and fails with \"OpenCL error -1\" where that driver has no device");
}

ze_result_t device_properties(ze_device_handle_t handle, ze_device_properties_t* properties) {
  if (settings().executes_kernels) note_if_asked_for_fft();
  const Device& device = state_of<Device>(handle);
  return describe(properties, [&](ze_device_properties_t& p) {
    p.type = ZE_DEVICE_TYPE_GPU;
    p.vendorId = kIntelVendorId;
    p.deviceId = kDeviceId;
    p.coreClockRate = limits().megahertz;
    p.maxMemAllocSize = device.memory.size;
    p.maxHardwareContexts = 64;
    p.numThreadsPerEU = 8;
    p.numEUsPerSubslice = 8;
    p.numSubslicesPerSlice = std::max(limits().compute_units, kFewestComputeUnits) / p.numEUsPerSubslice;
    p.physicalEUSimdWidth = 16;
    p.numSlices = 1;
    p.timerResolution = p.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 ? 1'000'000'000 : 1;
    p.timestampValidBits = p.kernelTimestampValidBits = 64;
    p.uuid = device.uuid();
    std::snprintf(p.name, sizeof p.name, "zeleak simulated GPU");
    answer_chained(p.pNext, kIpVersionType, settings().executes_kernels ? kExecutingIpVersion : kIpVersion);
    answer_chained(p.pNext, kUsableMemoryType, device.memory.free());
  });
}

void describe_compute(ze_device_compute_properties_t& p) {
  p.maxTotalGroupSize = p.maxGroupSizeX = p.maxGroupSizeY = p.maxGroupSizeZ = limits().group_size;
  p.maxGroupCountX = p.maxGroupCountY = p.maxGroupCountZ = UINT32_MAX;
  p.maxSharedLocalMemory = limits().local_bytes;
  for (const std::size_t size : limits().sub_group_sizes) {
    if (p.numSubGroupSizes < std::size(p.subGroupSizes)) {
      p.subGroupSizes[p.numSubGroupSizes++] = static_cast<std::uint32_t>(size);
    }
  }
}

void describe_modules(ze_device_module_properties_t& p) {
  p.spirvVersionSupported = ZE_MAKE_VERSION(1, 4);
  p.fp16flags = limits().fp16;
  p.fp32flags = limits().fp32;
  p.fp64flags = limits().fp64;
  if (p.fp16flags != 0) p.flags |= ZE_DEVICE_MODULE_FLAG_FP16;
  if (p.fp64flags != 0) p.flags |= ZE_DEVICE_MODULE_FLAG_FP64;
  if (limits().has_int64_atomics) p.flags |= ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
  p.maxArgumentsSize = limits().argument_bytes;
  p.printfBufferSize = limits().printf_bytes;
}

void describe_images(ze_device_image_properties_t& p) {
  p.maxImageDims1D = p.maxImageDims2D = 16384;
  p.maxImageDims3D = p.maxImageArraySlices = 2048;
  p.maxImageBufferSize = 1 << 28;
  p.maxSamplers = 16;
  p.maxReadImageArgs = p.maxWriteImageArgs = 128;
}

void offer_memory_queries() {
  OFFER(zeDeviceGetMemoryProperties, [](auto device, auto* count, auto* memories) {
    return enumerate(count, memories, 1, [&](auto& memory, auto) {
      describe(&memory, [&](auto& p) {
        p.totalSize = state_of<Device>(device).memory.size;
        p.maxClockRate = limits().megahertz;
        p.maxBusWidth = 64;
      });
    });
  });
  OFFER(zeDeviceGetMemoryAccessProperties, [](auto, auto* properties) {
    return describe(properties, [](auto& p) {
      p.hostAllocCapabilities = p.deviceAllocCapabilities = p.sharedSingleDeviceAllocCapabilities =
          ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    });
  });
  OFFER(zeDeviceGetCacheProperties, [](auto, auto* count, auto* caches) {
    return enumerate(count, caches, 1,
                     [](auto& cache, auto) { describe(&cache, [](auto& p) { p.cacheSize = limits().cache_bytes; }); });
  });
  OFFER(zeDeviceGetExternalMemoryProperties, [](auto, auto* properties) { return describe(properties, [](auto&) {}); });
  OFFER(zeDeviceGetP2PProperties, [](auto, auto, auto* properties) {
    return describe(properties, [](auto& p) { p.flags = ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS; });
  });
  OFFER(zeDeviceCanAccessPeer, [](auto, auto, ze_bool_t* can) { return answer(can, ze_bool_t{1}); });
}

}  // namespace

void offer_devices() {
  offer_memory_queries();
  OFFER(zeDeviceGet, list_devices);
  OFFER(zeDeviceGetSubDevices, none);
  offer("zeDeviceGetRootDevice", [](ze_device_handle_t, ze_device_handle_t* root) { return answer(root, nullptr); });
  OFFER(zeDeviceGetProperties, device_properties);
  OFFER(zeDeviceGetComputeProperties, [](auto, auto* properties) { return describe(properties, describe_compute); });
  OFFER(zeDeviceGetModuleProperties, [](auto, auto* properties) { return describe(properties, describe_modules); });
  OFFER(zeDeviceGetImageProperties, [](auto, auto* properties) { return describe(properties, describe_images); });
  OFFER(zeDeviceGetCommandQueueGroupProperties, [](auto, auto* count, auto* groups) {
    return enumerate(count, groups, 1, [](auto& group, auto) {
      group.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
      group.maxMemoryFillPatternSize = 128;
      group.numQueues = 1;
    });
  });
  OFFER(zeDevicePciGetPropertiesExt, [](auto device, auto* properties) {
    return describe(properties, [&](auto& p) {
      p.address.bus = 1U + state_of<Device>(device).index;
      p.maxSpeed = {-1, -1, -1};  // unknown
    });
  });
  OFFER(zeDeviceGetStatus, succeed);
  OFFER(zeDeviceGetGlobalTimestamps, [](auto, std::uint64_t* host, std::uint64_t* device) {
    return answer(host, nanoseconds_now()) == kOk ? answer(device, *host) : kBadPointer;
  });
}

}  // namespace zesim
