// Lifetime errors, and things that only look like them.
#include <dlfcn.h>
#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/loader/ze_loader.h>

#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

// The review of intel/llvm#8153
SCENARIO(log_read_after_destroy) {
  const Gpu gpu;
  auto* module = gpu.module();
  ze_module_build_log_handle_t log = nullptr;
  ok(zeModuleDynamicLink(1, &module, &log));  // @log_made
  ok(zeModuleBuildLogDestroy(log));           // @log_destroyed
  std::size_t size = 0;
  require(zeModuleBuildLogGetString(log, &size, nullptr) != ZE_RESULT_SUCCESS);  // @log_read
  ok(zeModuleDestroy(module));
}

SCENARIO(one_destroyed_twice_one_never) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  auto* first = event_in(pool);  // @first_event
  event_in(pool);                // @second_event
  ok(zeEventDestroy(first));     // @first_destroy
  zeEventDestroy(first);         // @second_destroy
  ok(zeEventPoolDestroy(pool));
}

// intel/llvm#3967
SCENARIO(pool_before_its_events) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::vector<ze_event_handle_t> events(129);
  for (auto& event : events) event = event_in(pool);
  ok(zeEventPoolDestroy(pool));  // @early_pool
  for (auto* event : events) ok(zeEventDestroy(event));
}

// intel/llvm#3214
SCENARIO(list_after_its_context) {
  ze_command_list_handle_t list = nullptr;
  {
    const Gpu gpu;
    list = gpu.list();
  }
  ok(zeCommandListDestroy(list));  // @late_list
}

// intel/llvm#17543
SCENARIO(destroy_after_teardown) {
  const Gpu gpu;
  auto* queue = gpu.queue();
  reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "zelSetDriverTeardown"))();
  require(zeCommandQueueDestroy(queue) == ZE_RESULT_ERROR_UNINITIALIZED);
}

SCENARIO(synchronizes_a_destroyed_list) {
  const Gpu gpu;
  auto* list = gpu.list();
  ok(zeCommandListDestroy(list));
  void* loader = dlopen("libze_loader.so.1", RTLD_NOW);
  reinterpret_cast<ze_result_t (*)(void*, std::uint64_t)>(dlsym(loader, "zeCommandListHostSynchronize"))(list, 0);
}

SCENARIO(interior_free) {
  const Gpu gpu;
  ok(zeMemFree(gpu.context, static_cast<char*>(gpu.memory(4096)) + 16));
}

SCENARIO(wrong_context) {
  const Gpu one;
  const Gpu other;
  ok(zeMemFree(other.context, one.memory(64)));
}

SCENARIO(wrong_release) {
  const Gpu gpu;
  ok(zeEventPoolCloseIpcHandle(gpu.pool()));
}

SCENARIO(unknown_handle) {
  const Gpu gpu;
  int not_memory = 0;
  require(zeMemFree(gpu.context, &not_memory) != ZE_RESULT_SUCCESS);
}

SCENARIO(destroyed_event_in_wait_list) {
  const Gpu gpu;
  auto* list = gpu.list();
  auto* pool = gpu.pool();
  std::array events{event_in(pool), event_in(pool), event_in(pool)};
  ok(zeEventDestroy(events[2]));
  ok(zeCommandListAppendBarrier(list, nullptr, 2, events.data()));  // beyond the count, so not passed
  // The list is the ninth argument, on the stack.
  for (std::size_t i = 0; i < number(0); ++i) {
    zeCommandListAppendMemoryFill(list, &events, &events, 1, 0, nullptr, 3, events.data());  // @wait_list
    if (i % 1024 == 0) ok(zeCommandListReset(list));
  }
  ok(zeEventDestroy(events[0]));
  ok(zeEventDestroy(events[1]));
  ok(zeEventPoolDestroy(pool));
  ok(zeCommandListDestroy(list));
}

SCENARIO(address_reused) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  void* const address = event_in(pool);
  ok(zeEventDestroy(static_cast<ze_event_handle_t>(address)));
  auto* list = gpu.list();
  require(list == address);
  ok(zeCommandListClose(list));
  ok(zeCommandListDestroy(list));
  auto* event = event_in(pool);
  require(event == address);
  ok(zeEventHostSignal(event));
  ok(zeEventDestroy(event));
  ok(zeEventPoolDestroy(pool));
}

// Tries the newer function, which the driver lacks, and with an argument then the older one.
static void free_by_extension() {
  const Gpu gpu;
  void* memory = gpu.memory(64 << 20);  // @lacking
  const ze_memory_free_ext_desc_t blocking{ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC, nullptr, 1};
  std::printf("%#x\n", zeMemFreeExt(gpu.context, &blocking, memory));
  if (*argument(0) != '\0') ok(zeMemFree(gpu.context, memory));
}
SCENARIO(free_ext_lacking) { free_by_extension(); }

// A preloaded library's destructor calls the function above, after the tracer's own has run.
SCENARIO(free_ext_lacking_during_exit) {
  const Gpu gpu;
  *static_cast<void (**)()>(dlsym(RTLD_DEFAULT, "last")) = free_by_extension;
}

// The event is made under the loader's value, and with an argument released under the driver's.
SCENARIO(translated_handle) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  void* event = event_in(pool);  // @translated
  void* in_driver = nullptr;
  ok(zelLoaderTranslateHandle(ZEL_HANDLE_EVENT, event, &in_driver));
  std::puts(in_driver != event ? "wrapped" : "plain");
  void* close = nullptr;
  ok(zeDriverGetExtensionFunctionAddress(gpu.driver, "zexCounterBasedEventCloseIpcHandle", &close));
  if (*argument(0) != '\0') ok(reinterpret_cast<ze_result_t (*)(void*)>(close)(in_driver));
  ok(zeEventPoolDestroy(pool));
}

// Destroys an event again after this many later releases.
SCENARIO(destroyed_again_much_later) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::vector<ze_event_handle_t> events(1 + number(0));
  for (auto& event : events) event = event_in(pool);
  for (auto* event : events) ok(zeEventDestroy(event));
  zeEventDestroy(events.front());
  ok(zeEventPoolDestroy(pool));
}

SCENARIO(many_pools) {
  const Gpu gpu;
  std::vector<ze_event_pool_handle_t> pools(number(0));
  std::vector<ze_event_handle_t> events;
  for (auto& pool : pools) events.push_back(event_in(pool = gpu.pool()));
  for (auto* pool : pools) ok(zeEventPoolDestroy(pool));
  for (auto* event : events) ok(zeEventDestroy(event));
}

// A callback of the tracing layer releases an event for real, inside the release of another.
SCENARIO(release_inside_a_release) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  static ze_event_handle_t inner = event_in(pool);
  const zel_tracer_desc_t description{ZEL_STRUCTURE_TYPE_TRACER_DESC, nullptr, &inner};
  zel_tracer_handle_t tracer = nullptr;
  ok(zelTracerCreate(&description, &tracer));
  zel_core_callbacks_t callbacks{};
  callbacks.Event.pfnDestroyCb = [](ze_event_destroy_params_t*, ze_result_t, void*, void**) {
    auto* event = inner;
    inner = nullptr;
    if (event != nullptr) ok(zeEventDestroy(event));
  };
  ok(zelTracerSetPrologues(tracer, &callbacks));
  ok(zelTracerSetEnabled(tracer, 1));
  ok(zeEventDestroy(event_in(pool)));
  require(inner == nullptr);
  ok(zelTracerSetEnabled(tracer, 0));
  ok(zelTracerDestroy(tracer));
  ok(zeEventPoolDestroy(pool));
}

// Where the loader wraps handles, it is the wrapper's address that comes again.
SCENARIO(address_reused_by_its_kind) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  for (int i = 0; i < 100; ++i) {
    auto* event = event_in(pool);
    ok(zeEventHostSignal(event));
    ok(zeEventDestroy(event));
  }
  ok(zeEventPoolDestroy(pool));
}
