// Programs that are clean until a call fails. With the argument "fixed" they are clean then too.
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

bool is_fixed() { return std::strcmp(argument(0), "fixed") == 0; }

// Unlike Gpu, it lets the creation of the context fail.
template <class Body>
void with_context(Body body) {
  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  std::uint32_t one = 1;
  ok(zeInit(0));
  ok(zeDriverGet(&one, &driver));
  ok(zeDeviceGet(driver, &one, &device));
  if (zeContextCreate(driver, &kContext, &context) != ZE_RESULT_SUCCESS) return;
  body(context, device);
  ok(zeContextDestroy(context));
}

}  // namespace

// intel/llvm#5541
SCENARIO(build_and_link) {
  with_context([](auto* context, auto* device) {
    const ze_module_desc_t description = module_of();
    ze_module_handle_t module = nullptr;
    if (zeModuleCreate(context, device, &description, &module, nullptr) != ZE_RESULT_SUCCESS) return;  // @built
    const bool linked = zeModuleDynamicLink(1, &module, nullptr) == ZE_RESULT_SUCCESS;                 // @linked
    if (linked || is_fixed()) ok(zeModuleDestroy(module));
  });
}

// intel/llvm#8153
SCENARIO(build_with_log) {
  with_context([](auto* context, auto* device) {
    const ze_module_desc_t description = module_of();
    ze_module_handle_t module = nullptr;
    ze_module_build_log_handle_t log = nullptr;
    const ze_result_t result = zeModuleCreate(context, device, &description, &module, &log);  // @built_with_log
    std::size_t size = 0;
    ok(zeModuleBuildLogGetString(log, &size, nullptr));
    std::printf("%#x %s\n", result, module == nullptr ? "no module" : "module");
    if (result == ZE_RESULT_SUCCESS) ok(zeModuleDestroy(module));
    if (result == ZE_RESULT_SUCCESS || is_fixed()) ok(zeModuleBuildLogDestroy(log));
  });
}

SCENARIO(half_built_collection) {
  with_context([](auto* context, auto* device) {
    std::vector<void*> buffers(number(1));
    bool whole = true;
    for (auto buffer = buffers.begin(); whole && buffer != buffers.end(); ++buffer) {
      whole = zeMemAllocDevice(context, &kDeviceMemory, 64, 0, device, &*buffer) == ZE_RESULT_SUCCESS;
    }
    for (void* buffer : buffers) {
      if (buffer != nullptr && (whole || is_fixed())) ok(zeMemFree(context, buffer));
    }
  });
}

SCENARIO(crashes_hangs_and_gives_up) {
  with_context([](auto* context, auto* device) {
    ze_command_queue_handle_t queue = nullptr;
    ze_command_list_handle_t list = nullptr;
    ze_event_pool_handle_t pool = nullptr;
    if (zeCommandQueueCreate(context, device, &kQueue, &queue) != ZE_RESULT_SUCCESS) std::raise(SIGSEGV);
    if (zeCommandListCreate(context, device, &kList, &list) != ZE_RESULT_SUCCESS) pause();
    if (zeEventPoolCreate(context, &kPool, 0, nullptr, &pool) != ZE_RESULT_SUCCESS) std::abort();
    ok(zeEventPoolDestroy(pool));
    ok(zeCommandListDestroy(list));
    ok(zeCommandQueueDestroy(queue));
  });
}
