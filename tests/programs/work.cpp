// Programs that check what the driver does with their work, and what it answers.
#include <level_zero/zes_api.h>

#include <cstring>
#include <numeric>
#include <thread>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

constexpr std::size_t kPage = 1 << 16;
constexpr ze_result_t kNotReady = ZE_RESULT_NOT_READY;
constexpr ze_fence_desc_t kFence{ZE_STRUCTURE_TYPE_FENCE_DESC};

ze_command_list_handle_t plain_list(const Gpu& gpu, ze_command_queue_mode_t mode = ZE_COMMAND_QUEUE_MODE_DEFAULT) {
  ze_command_queue_desc_t description = kQueue;
  description.mode = mode;
  ze_command_list_handle_t list = nullptr;
  ok(zeCommandListCreateImmediate(gpu.context, gpu.device(), &description, &list));
  return list;
}

int* four_ones(const Gpu& gpu) {
  const ze_host_mem_alloc_desc_t description{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  void* memory = nullptr;
  ok(zeMemAllocHost(gpu.context, &description, 4 * sizeof(int), 0, &memory));
  std::fill_n(static_cast<int*>(memory), 4, 1);
  return static_cast<int*>(memory);
}

void print_and_free(const Gpu& gpu, int* numbers) {
  std::printf("%d %d %d %d\n", numbers[0], numbers[1], numbers[2], numbers[3]);
  ok(zeMemFree(gpu.context, numbers));
}

}  // namespace

SCENARIO(new_events_and_fences_are_not_signalled) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  auto* event = event_in(pool);
  require(zeEventQueryStatus(event) == kNotReady && zeEventHostSynchronize(event, 1000) == kNotReady);
  ok(zeEventHostSignal(event));
  ok(zeEventQueryStatus(event));
  ok(zeEventHostReset(event));
  require(zeEventQueryStatus(event) == kNotReady);

  auto* queue = gpu.queue();
  ze_fence_handle_t fence = nullptr;
  ok(zeFenceCreate(queue, &kFence, &fence));
  require(zeFenceQueryStatus(fence) == kNotReady);
  ok(zeFenceDestroy(fence));
  ok(zeCommandQueueDestroy(queue));
  ok(zeEventDestroy(event));
  ok(zeEventPoolDestroy(pool));
}

// The second copy is appended first, and the first waits for another thread.
SCENARIO(work_waits_for_events) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::array events{event_in(pool), event_in(pool), event_in(pool)};
  const std::array lists{plain_list(gpu), plain_list(gpu)};
  std::array numbers{7, 0, 0};
  ok(zeCommandListAppendMemoryCopy(lists[0], &numbers[2], &numbers[1], sizeof(int), events[2], 1, &events[1]));
  ok(zeCommandListAppendMemoryCopy(lists[1], &numbers[1], numbers.data(), sizeof(int), events[1], 1, events.data()));
  require(numbers == std::array{7, 0, 0} && zeEventQueryStatus(events[2]) == kNotReady);
  const std::jthread other([&] { ok(zeEventHostSignal(events[0])); });
  ok(zeEventHostSynchronize(events[2], UINT64_MAX));
  require(numbers == std::array{7, 7, 7});
  for (auto* list : lists) ok(zeCommandListDestroy(list));
  for (auto* event : events) ok(zeEventDestroy(event));
  ok(zeEventPoolDestroy(pool));
}

// Each launch keeps the arguments that it was appended with.
SCENARIO(executes_a_list_twice) {
  const Gpu gpu;
  int* numbers = four_ones(gpu);
  auto* module = gpu.module();
  auto* kernel = kernel_in(module, "scale");
  auto* list = gpu.list();
  const ze_group_count_t groups{2, 1, 1};
  ok(zeKernelSetArgumentValue(kernel, 0, sizeof numbers, &numbers));
  for (const int factor : {2, 5}) {
    ok(zeKernelSetArgumentValue(kernel, 1, sizeof factor, &factor));
    ok(zeCommandListAppendLaunchKernel(list, kernel, &groups, nullptr, 0, nullptr));
    ok(zeCommandListAppendBarrier(list, nullptr, 0, nullptr));
    ok(zeKernelSetGlobalOffsetExp(kernel, 1, 0, 0));
  }
  ok(zeCommandListClose(list));
  require(numbers[0] == 1);

  auto* queue = gpu.queue();
  ze_fence_handle_t fence = nullptr;
  ok(zeFenceCreate(queue, &kFence, &fence));
  for (int i = 0; i < 2; ++i) {
    ok(zeFenceReset(fence));
    ok(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
    ok(zeFenceHostSynchronize(fence, UINT64_MAX));
  }
  print_and_free(gpu, numbers);
  ok(zeFenceDestroy(fence));
  ok(zeCommandQueueDestroy(queue));
  ok(zeCommandListDestroy(list));
  ok(zeKernelDestroy(kernel));
  ok(zeModuleDestroy(module));
}

SCENARIO(links_modules) {
  const Gpu gpu;
  std::array modules{gpu.module(kFailsToLink), gpu.module("exports")};
  ok(zeModuleDynamicLink(2, modules.data(), nullptr));
  auto* kernel = kernel_in(modules[0], "triple");
  int* numbers = four_ones(gpu);
  auto* list = plain_list(gpu, ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS);
  const ze_group_count_t groups{3, 1, 1};
  ok(zeKernelSetArgumentValue(kernel, 0, sizeof numbers, &numbers));
  ok(zeCommandListAppendLaunchKernel(list, kernel, &groups, nullptr, 0, nullptr));
  print_and_free(gpu, numbers);
  ok(zeCommandListDestroy(list));
  ok(zeKernelDestroy(kernel));
  for (auto* module : modules) ok(zeModuleDestroy(module));
}

SCENARIO(asks_about_a_kernel) {
  const Gpu gpu;
  auto* module = gpu.module();
  auto* kernel = kernel_in(module, "scale");
  ze_kernel_properties_t properties{ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
  ok(zeKernelGetProperties(kernel, &properties));
  require(properties.numKernelArgs == 2);
  std::printf("%#x\n", zeKernelSetArgumentValue(kernel, 2, 0, nullptr));
  const ze_kernel_desc_t absent{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "absent"};
  ze_kernel_handle_t other = nullptr;
  std::printf("%#x\n", zeKernelCreate(module, &absent, &other));
  ok(zeKernelDestroy(kernel));
  ok(zeModuleDestroy(module));
}

SCENARIO(names_its_device) {
  const Gpu gpu;
  ze_device_properties_t properties{ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
  ok(zeDeviceGetProperties(gpu.device(), &properties));
  std::puts(properties.name);
}

SCENARIO(gives_a_kernel_an_image) {
  const Gpu gpu;
  auto* module = gpu.module();
  auto* kernel = kernel_in(module, "reads_image");
  std::printf("%#x\n", zeKernelSetArgumentValue(kernel, 0, sizeof(ze_image_handle_t), nullptr));
  ok(zeKernelDestroy(kernel));
  ok(zeModuleDestroy(module));
}

// Prints the log if it fails.
SCENARIO(builds_a_native_binary) {
  const Gpu gpu;
  const ze_module_desc_t description = module_of("\177ELF");
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  if (zeModuleCreate(gpu.context, gpu.device(), &description, &module, &log) == ZE_RESULT_SUCCESS) {
    ok(zeModuleDestroy(module));
  }
  std::array<char, 1000> text{};
  std::size_t size = text.size();
  ok(zeModuleBuildLogGetString(log, &size, text.data()));
  std::puts(text.data());
  ok(zeModuleBuildLogDestroy(log));
}

SCENARIO(maps_a_block_twice) {
  const Gpu gpu;
  ze_physical_mem_desc_t description{ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, nullptr, 0, 2 * kPage};
  ze_physical_mem_handle_t block = nullptr;
  ok(zePhysicalMemCreate(gpu.context, gpu.device(), &description, &block));
  void* reserved = nullptr;
  ok(zeVirtualMemReserve(gpu.context, nullptr, 3 * kPage, &reserved));
  auto* start = static_cast<volatile char*>(reserved);
  void* third = static_cast<char*>(reserved) + 2 * kPage;
  ok(zeVirtualMemMap(gpu.context, reserved, 2 * kPage, block, 0, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
  start[kPage] = 'a';
  ok(zeVirtualMemMap(gpu.context, third, kPage, block, kPage, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
  start[2 * kPage + 1] = 'b';
  require(start[2 * kPage] == 'a' && start[kPage + 1] == 'b');
  ok(zeVirtualMemUnmap(gpu.context, third, kPage));
  require(start[2 * kPage] == 0 && start[kPage] == 'a');
  ok(zeVirtualMemFree(gpu.context, reserved, 3 * kPage));
  ok(zePhysicalMemDestroy(gpu.context, block));
}

SCENARIO(copies_through_an_image) {
  const Gpu gpu;
  const ze_image_desc_t description{.stype = ZE_STRUCTURE_TYPE_IMAGE_DESC,
                                    .type = ZE_IMAGE_TYPE_2D,
                                    .format = {ZE_IMAGE_FORMAT_LAYOUT_32},
                                    .width = 4,
                                    .height = 3};
  ze_image_handle_t image = nullptr;
  ok(zeImageCreate(gpu.context, gpu.device(), &description, &image));
  std::array<int, 12> pixels{};
  std::iota(pixels.begin(), pixels.end(), 0);
  std::array<int, 4> corner{};
  const ze_image_region_t inside{2, 1, 0, 2, 2, 1};
  const ze_image_region_t outside{3, 1, 0, 2, 2, 1};
  auto* list = plain_list(gpu);
  ok(zeCommandListAppendImageCopyFromMemory(list, image, pixels.data(), nullptr, nullptr, 0, nullptr));
  ok(zeCommandListAppendImageCopyToMemory(list, corner.data(), image, &inside, nullptr, 0, nullptr));
  require(corner == std::array{6, 7, 10, 11});
  require(zeCommandListAppendImageCopyToMemory(list, corner.data(), image, &outside, nullptr, 0, nullptr) != 0);
  ok(zeImageDestroy(image));

  if (*argument(0) != '\0') {
    ze_image_desc_t video = description;
    video.format.layout = ZE_IMAGE_FORMAT_LAYOUT_NV12;
    ok(zeImageCreate(gpu.context, gpu.device(), &video, &image));
    require(zeCommandListAppendImageCopyToMemory(list, pixels.data(), image, nullptr, nullptr, 0, nullptr) != 0);
    ok(zeImageDestroy(image));
  }
  ok(zeCommandListDestroy(list));
}

// For each of two devices: its bus, its size and what is free, while the first has a block of that many bytes.
SCENARIO(asks_for_free_memory) {
  const Gpu gpu;
  void* block = gpu.memory(number(0));
  for (auto* device : gpu.devices) {
    ze_pci_ext_properties_t pci{ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    ok(zeDevicePciGetPropertiesExt(device, &pci));
    std::uint32_t count = 1;
    zes_mem_handle_t memory = nullptr;
    ok(zesDeviceEnumMemoryModules(device, &count, &memory));
    zes_mem_state_t state{ZES_STRUCTURE_TYPE_MEM_STATE};
    ok(zesMemoryGetState(memory, &state));
    std::printf("%u %zu %zu\n", pci.address.bus, state.size, state.free);
    void* more = nullptr;
    require(zeMemAllocDevice(gpu.context, &kDeviceMemory, state.free + 1, 0, device, &more) ==
            ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
  }
  ok(zeMemFree(gpu.context, block));
}

SCENARIO(calls_what_is_lacking) {
  const Gpu gpu;
  for (int i = 0; i < 2; ++i) {
    require(zeDeviceReserveCacheExt(gpu.device(), 0, 0) == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
  }
}

// First, later and in an array.
SCENARIO(passes_handles_that_do_not_exist) {
  const Gpu gpu;
  std::array<void*, 16> nothing{};
  auto* event = reinterpret_cast<ze_event_handle_t>(&nothing);
  auto* list = gpu.list();
  auto* device = reinterpret_cast<ze_device_handle_t>(&nothing);
  ze_event_pool_handle_t pool = nullptr;
  void* memory = nullptr;
  for (const ze_result_t result : {
           zeEventHostSignal(event),
           zeEventHostSignal(reinterpret_cast<ze_event_handle_t>(list)),
           zeContextGetStatus(nullptr),
           zeCommandListCreate(gpu.context, nullptr, &kList, &list),
           zeEventPoolCreate(gpu.context, &kPool, 1, &device, &pool),
           zeCommandListAppendBarrier(list, event, 0, nullptr),
           zeCommandListAppendBarrier(list, nullptr, 1, &event),
           zeCommandListAppendSignalEvent(list, nullptr),
           zeMemAllocDevice(gpu.context, &kDeviceMemory, 1, 0, device, &memory),
       }) {
    require(result == ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
  }
  ok(zeCommandListDestroy(list));
}
