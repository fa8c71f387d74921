// Programs that run for long, or end badly.
#include <dlfcn.h>
#include <zeleak/zeleak.h>

#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

void label_request(std::size_t request) { zeleak_set_label(("request " + std::to_string(request)).c_str()); }

template <std::size_t kSite>
[[gnu::noinline]] void* from_own_line(const Gpu& gpu) {
  void* memory = gpu.memory((kSite + 1) << 10);
  asm volatile("" : : "r"(kSite));  // or they would be folded into one
  return memory;
}

// SIGNAL [error]. It has memory from seven places.
SCENARIO(is_killed) {
  const Gpu gpu;
  gpu.memory(1 << 10);
  gpu.memory(2 << 10);
  gpu.memory(3 << 10);
  gpu.memory(1 << 20);  // @largest_at_crash
  gpu.memory(4 << 10);
  gpu.memory(5 << 10);
  gpu.memory(6 << 10);
  if (*argument(1) != '\0') {
    void* memory = gpu.memory(64);
    ok(zeMemFree(gpu.context, memory));
    zeMemFree(gpu.context, memory);
  }
  if (number(0) != 0) std::raise(static_cast<int>(number(0)));
}

// One line, in two instantiations.
SCENARIO(leaks_from_a_template) {
  const Gpu gpu;
  for (const auto make : {from_own_line<0>, from_own_line<1>}) make(gpu);
}

// COUNT KEPT. Each request has a label of its own, and the one with that number forgets its memory.
SCENARIO(serves_requests) {
  const Gpu gpu;
  for (std::size_t request = 1; request <= number(0); ++request) {
    label_request(request);
    void* memory = gpu.memory(64);
    if (request == number(1)) zeleak_set_name(memory, "reply");
    if (request != number(1)) ok(zeMemFree(gpu.context, memory));
  }
}

// COUNT. The same, each on a thread of its own, and none forgets.
SCENARIO(serves_requests_on_threads) {
  const Gpu gpu;
  for (std::size_t request = 1; request <= number(0); ++request) {
    std::jthread([&] {
      zeleak_set_label((std::string(400, 'x') + std::to_string(request)).c_str());
      ok(zeMemFree(gpu.context, gpu.memory(64)));
    });
  }
}

// On a device of 64 MiB.
SCENARIO(keeps_requests_until_full) {
  constexpr std::size_t kBytes = 256 << 10;
  const Gpu gpu;
  auto* device = gpu.device();
  std::vector held{gpu.memory(8 << 20)};
  for (void* memory = nullptr;; held.push_back(memory)) {
    label_request(held.size());
    const auto result = zeMemAllocDevice(gpu.context, &kDeviceMemory, kBytes, 0, device, &memory);  // @kept_by_request
    if (result != ZE_RESULT_SUCCESS) break;
  }
  for (void* memory : held) ok(zeMemFree(gpu.context, memory));
}

// An event pool is shared, and the first fill signals an event of it. Neither fill is waited for.
SCENARIO(shares_an_event_pool) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  auto* event = event_in(pool);
  ze_ipc_event_pool_handle_t handle{};
  ok(zeEventPoolGetIpcHandle(pool, &handle));
  std::array<ze_command_list_handle_t, 2> lists{};
  for (auto*& list : lists) ok(zeCommandListCreateImmediate(gpu.context, gpu.device(), &kQueue, &list));
  const std::array memory{gpu.memory(64), gpu.memory(64)};
  ok(zeCommandListAppendMemoryFill(lists[0], memory[0], "", 1, 64, event, 0, nullptr));
  ok(zeCommandListAppendMemoryFill(lists[1], memory[1], "", 1, 64, nullptr, 0, nullptr));
  ok(zeMemFree(gpu.context, memory[0]));
  if (*argument(0) == '\0') ok(zeCommandListReset(lists[1]));
  ok(zeMemFree(gpu.context, memory[1]));  // @freed_beside_shared
  for (auto* list : lists) ok(zeCommandListReset(list));
  for (auto* list : lists) ok(zeCommandListDestroy(list));
  ok(zeEventDestroy(event));
  ok(zeEventPoolDestroy(pool));
}

// LIBRARY host|device own|other. The library's function copies such memory of that context.
SCENARIO(copies_through_a_library) {
  const Gpu gpu;
  const Gpu other;
  const Gpu& owner = argument(2) == std::string_view("own") ? gpu : other;
  const ze_host_mem_alloc_desc_t description{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  void* memory = nullptr;
  if (argument(1) == std::string_view("host")) ok(zeMemAllocHost(owner.context, &description, 64, 0, &memory));
  if (memory == nullptr) memory = owner.memory(64);
  auto* list = gpu.list();
  std::array<char, 64> target{};
  reinterpret_cast<void (*)(void*, void*, void*)>(dlsym(dlopen(argument(0), RTLD_NOW), "copy"))(list, target.data(),
                                                                                                memory);
  ok(zeCommandListDestroy(list));
  ok(zeMemFree(owner.context, memory));
}

}  // namespace
