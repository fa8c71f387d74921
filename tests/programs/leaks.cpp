// Leaks, and things that only look like leaks.
#include <dlfcn.h>
#include <sys/mman.h>
#include <zeleak/zeleak.h>

#include <cstring>
#include <fstream>
#include <memory>
#include <string>

#include "gpu.hpp"
#include "scenario.hpp"

SCENARIO(clean) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  ok(zeEventDestroy(event_in(pool)));
  ok(zeEventPoolDestroy(pool));
  ok(zeMemFree(gpu.context, gpu.memory(64)));
}

SCENARIO(no_level_zero) { std::puts("no GPU work"); }

SCENARIO(only_init) { zeInit(0); }

SCENARIO(leak) {
  const Gpu gpu;
  void* memory = nullptr;
  ok(zeMemAllocDevice(gpu.context, &kDeviceMemory, 4096, 0, gpu.device(), &memory));  // @leak
  std::printf("leaked");  // no newline, so that it stays in the buffer
}

SCENARIO(leak_family) {
  Gpu gpu;  // @family
  auto* pool = gpu.pool();
  for (int i = 0; i < 3; ++i) event_in(pool);
  kernel_in(gpu.module(), "scale");
  gpu.context = nullptr;
}

SCENARIO(leak_pool_with_events) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  for (int i = 0; i < 3; ++i) event_in(pool);
}

// intel/llvm#5541
SCENARIO(module_dropped_after_failed_link) {
  const Gpu gpu;
  const ze_module_desc_t description = module_of(kFailsToLink);
  ze_module_handle_t module = nullptr;
  ok(zeModuleCreate(gpu.context, gpu.device(), &description, &module, nullptr));  // @dropped_module
  require(zeModuleDynamicLink(1, &module, nullptr) == ZE_RESULT_ERROR_MODULE_LINK_FAILURE);
}

// intel/llvm#8153, and with an argument unified-runtime#1990
SCENARIO(log_of_failed_build) {
  const Gpu gpu;
  const ze_module_desc_t description = module_of(kFailsToBuild);
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  const ze_result_t result = zeModuleCreate(gpu.context, gpu.device(), &description, &module, &log);  // @failed_build
  require(result != ZE_RESULT_SUCCESS && module == nullptr && log != nullptr);
  if (*argument(0) != '\0') ok(zeModuleBuildLogDestroy(log));
}

// intel/llvm#23126
SCENARIO(link_log_overwrites_build_log) {
  const Gpu gpu;
  const ze_module_desc_t description = module_of();
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  ok(zeModuleCreate(gpu.context, gpu.device(), &description, &module, &log));  // @overwritten_log
  ok(zeModuleDynamicLink(1, &module, &log));
  ok(zeModuleBuildLogDestroy(log));
  ok(zeModuleDestroy(module));
}

// A call that fails without writing a log leaves the variable as it was.
SCENARIO(stale_log_variable) {
  const Gpu gpu;
  auto* module = gpu.module();
  ze_module_build_log_handle_t log = nullptr;
  ok(zeModuleDynamicLink(1, &module, &log));
  ok(zeModuleBuildLogDestroy(log));
  auto* const stale = log;
  require(zeModuleDynamicLink(1, nullptr, &log) != ZE_RESULT_SUCCESS && log == stale);
  ok(zeModuleDestroy(module));
}

SCENARIO(second_device_forgotten) {
  const Gpu gpu;
  auto* first = gpu.module("code", 0);
  auto* kernel = kernel_in(first, "on_first");
  kernel_in(gpu.module("code", 1), "on_second");
  ok(zeKernelDestroy(kernel));
  ok(zeModuleDestroy(first));
}

// unified-runtime#2531
SCENARIO(destroyed_through_stored_pointer) {
  const Gpu gpu;
  const std::unique_ptr<_ze_module_handle_t, ze_result_t (*)(ze_module_handle_t)> module(gpu.module(), zeModuleDestroy);
  const std::unique_ptr<_ze_kernel_handle_t, ze_result_t (*)(ze_kernel_handle_t)> kernel(kernel_in(module.get(), "k"),
                                                                                         zeKernelDestroy);
}

// level-zero#264
SCENARIO(freed_through_dlsym) {
  const Gpu gpu;
  void* loader = dlopen("libze_loader.so.1", RTLD_NOW);
  ok(reinterpret_cast<decltype(&zeMemFree)>(dlsym(loader, "zeMemFree"))(gpu.context, gpu.memory(64)));
}

// level-zero#376 and #512
SCENARIO(counter_based_event) {
  const Gpu gpu;
  void* create = dlsym(RTLD_DEFAULT, argument(0));
  if (create == nullptr) ok(zeDriverGetExtensionFunctionAddress(gpu.driver, argument(0), &create));
  const std::array<std::uint64_t, 8> description{};
  ze_event_handle_t event = nullptr;
  ok(reinterpret_cast<ze_result_t (*)(void*, void*, const void*, void*)>(create)(gpu.context, gpu.device(),
                                                                                 &description, &event));
  ok(zeEventDestroy(event));
}

// mpich#7329
SCENARIO(ipc_handle_never_put) {
  const Gpu gpu;
  void* memory = gpu.memory(64);
  ze_ipc_mem_handle_t handle{};
  ok(zeMemGetIpcHandle(gpu.context, memory, &handle));
  ok(zeMemFree(gpu.context, memory));
}

// xla#48007
SCENARIO(kept_on_purpose) {
  Gpu gpu;
  for (std::size_t i = 0; i < number(0); ++i) gpu.queue();
  gpu.context = nullptr;
}

SCENARIO(release_fails) {
  const Gpu gpu;
  auto* queue = gpu.queue();  // @still_in_use
  require(zeCommandQueueDestroy(queue) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
  if (*argument(0) != '\0') ok(zeCommandQueueDestroy(queue));
}

SCENARIO(borrowed_context) {
  Gpu gpu;
  ok(zeContextDestroy(gpu.context));
  gpu.context =
      reinterpret_cast<ze_context_handle_t (*)(void*)>(dlsym(RTLD_DEFAULT, "zeDriverGetDefaultContext"))(gpu.driver);
  ok(zeMemFree(gpu.context, gpu.memory(64)));
  gpu.queue();
  gpu.context = nullptr;
}

SCENARIO(reservation_ends_its_mappings) {
  constexpr std::size_t kPage = 1 << 16;
  const Gpu gpu;
  ze_physical_mem_desc_t description{ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, nullptr, 0, 2 * kPage};
  ze_physical_mem_handle_t physical = nullptr;
  ok(zePhysicalMemCreate(gpu.context, gpu.device(), &description, &physical));
  void* start = nullptr;
  ok(zeVirtualMemReserve(gpu.context, nullptr, 2 * kPage, &start));
  for (const std::size_t offset : {std::size_t{0}, kPage}) {
    ok(zeVirtualMemMap(gpu.context, static_cast<char*>(start) + offset, kPage, physical, offset,
                       ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
  }
  ok(zeVirtualMemFree(gpu.context, start, 2 * kPage));
  ok(zePhysicalMemDestroy(gpu.context, physical));
}

SCENARIO(copies_memory) {
  const Gpu gpu;
  ze_command_list_handle_t list = nullptr;
  ok(zeCommandListCreateImmediate(gpu.context, gpu.device(), &kQueue, &list));
  void* memory = gpu.memory(6);
  std::array<char, 6> back{};
  ok(zeCommandListAppendMemoryCopy(list, memory, "hello", 6, nullptr, 0, nullptr));
  ok(zeCommandListAppendMemoryCopy(list, back.data(), memory, 6, nullptr, 0, nullptr));
  std::puts(back.data());
  ok(zeMemFree(gpu.context, memory));
  ok(zeCommandListDestroy(list));
}

namespace shapes {

[[gnu::always_inline]] inline void inlined(const Gpu& gpu) {
  gpu.queue();  // @inlined
}

template <class T>
struct Box {
  [[gnu::noinline]] static void fill(const Gpu& gpu) {
    inlined(gpu);  // @template
    asm volatile("");
  }
};

[[gnu::noinline]] ze_result_t by_tail_call(const Gpu& gpu, ze_command_list_handle_t* list) {
  return zeCommandListCreate(gpu.context, gpu.device(), &kList, list);  // @tail_call
}

}  // namespace shapes

SCENARIO(leak_in_every_shape) {
  const Gpu gpu;
  shapes::Box<int>::fill(gpu);  // @shapes
  ze_command_list_handle_t list = nullptr;
  ok(shapes::by_tail_call(gpu, &list));
}

SCENARIO(leak_named) {
  const Gpu gpu;
  auto* module = gpu.module();
  zeleak_set_name(module, argument(0));
  kernel_in(module, argument(0));
}

// Prints by how many KiB its memory grew over this many names, with one object live at a time.
SCENARIO(names_without_end) {
  const Gpu gpu;
  auto* module = gpu.module();
  zeleak_set_name(module, "kept throughout");
  auto* renamed = gpu.queue();
  const auto pages_after = [&](std::size_t from, std::size_t to) {
    for (std::size_t i = from; i < to; ++i) {
      const std::string name = "the name of object number " + std::to_string(i);
      zeleak_set_name(renamed, name.c_str());
      ok(zeKernelDestroy(kernel_in(module, (name + " as a kernel").c_str())));
    }
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages;
  };
  const long before = pages_after(0, number(0) / 10);
  std::printf("%ld\n", 4 * (pages_after(number(0) / 10, number(0)) - before));
}

// Calls a function that was generated at run time, and so is in no file.
SCENARIO(leak_from_generated_code) {
  const Gpu gpu;
  // sub $8, %rsp; call *%r8; add $8, %rsp; ret
  constexpr unsigned char kCode[] = {0x48, 0x83, 0xec, 0x08, 0x41, 0xff, 0xd0, 0x48, 0x83, 0xc4, 0x08, 0xc3};
  void* page = mmap(nullptr, sizeof kCode, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, kCode, sizeof kCode);
  ze_command_queue_handle_t queue = nullptr;
  ok(reinterpret_cast<ze_result_t (*)(void*, void*, const void*, void*, decltype(&zeCommandQueueCreate))>(page)(
      gpu.context, gpu.device(), &kQueue, &queue, zeCommandQueueCreate));
}

// Prints what zeleak_report_since says of one leak.
SCENARIO(asks_for_a_verdict) {
  const Gpu gpu;
  const zeleak_mark_t mark = zeleak_mark();
  gpu.queue();
  std::printf("%zu\n", zeleak_report_since(mark));
}

SCENARIO(ignored) {
  Gpu gpu;
  auto* pool = gpu.pool();
  event_in(pool);
  zeleak_ignore(pool);
  if (*argument(0) == '\0') return;
  zeleak_ignore(gpu.context);
  gpu.queue();
  gpu.context = nullptr;
}
