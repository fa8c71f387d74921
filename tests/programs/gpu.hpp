// Level Zero with the descriptors filled in, so that a test program shows only what it is about.
#pragma once

#include <level_zero/ze_api.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <string_view>

inline constexpr int kBrokenTest = 99;

inline void require(bool holds, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: does not hold\n", file, line);
  std::_Exit(kBrokenTest);
}

inline void ok(ze_result_t result, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  require(result == ZE_RESULT_SUCCESS, file, line);
}

inline constexpr ze_context_desc_t kContext{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
inline constexpr ze_command_queue_desc_t kQueue{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
inline constexpr ze_command_list_desc_t kList{ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
inline constexpr ze_event_pool_desc_t kPool{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, 0, 1U << 20};
inline constexpr ze_event_desc_t kEvent{ZE_STRUCTURE_TYPE_EVENT_DESC};
inline constexpr ze_device_mem_alloc_desc_t kDeviceMemory{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};

// The simulated driver builds anything but these.
inline constexpr std::string_view kFailsToBuild = "zesim:fail-build";
inline constexpr std::string_view kFailsToLink = "zesim:fail-link";

// A driver that compiles needs true code. The folder in TEST_MODULES has the SPIR-V that stands for each input.
inline ze_module_desc_t module_of(std::string_view input = "code") {
  const char* folder = std::getenv("TEST_MODULES");
  std::ifstream file;
  if (folder != nullptr) file.open(std::string(folder).append("/").append(input).append(".spv"));
  if (file.is_open()) {
    static std::map<std::string, std::string, std::less<>> files;
    const std::string& code =
        files.try_emplace(std::string(input), std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>())
            .first->second;
    return {ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr, ZE_MODULE_FORMAT_IL_SPIRV, code.size(),
            reinterpret_cast<const std::uint8_t*>(code.data())};
  }
  return {ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr, ZE_MODULE_FORMAT_NATIVE, input.size(),
          reinterpret_cast<const std::uint8_t*>(input.data())};
}

// A context, which is destroyed last. It is on the first driver, or with TEST_SECOND_DRIVER on the second.
struct Gpu {
  Gpu() {
    ok(zeInit(0));
    std::array<ze_driver_handle_t, 2> drivers{};
    std::uint32_t count = std::getenv("TEST_SECOND_DRIVER") == nullptr ? 1 : 2;
    ok(zeDriverGet(&count, drivers.data()));
    driver = drivers.at(std::getenv("TEST_SECOND_DRIVER") == nullptr ? 0 : 1);
    count = 2;
    ok(zeDeviceGet(driver, &count, devices.data()));
    ok(zeContextCreate(driver, &kContext, &context));
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() {
    if (context != nullptr) zeContextDestroy(context);
  }

  [[nodiscard]] ze_device_handle_t device() const { return devices[0]; }

  ze_command_queue_handle_t queue() const {
    ze_command_queue_handle_t made = nullptr;
    ok(zeCommandQueueCreate(context, device(), &kQueue, &made));
    return made;
  }
  ze_command_list_handle_t list() const {
    ze_command_list_handle_t made = nullptr;
    ok(zeCommandListCreate(context, device(), &kList, &made));
    return made;
  }
  ze_event_pool_handle_t pool() const {
    ze_event_pool_handle_t made = nullptr;
    ok(zeEventPoolCreate(context, &kPool, 0, nullptr, &made));
    return made;
  }
  void* memory(std::size_t bytes) const {
    void* made = nullptr;
    ok(zeMemAllocDevice(context, &kDeviceMemory, bytes, 0, device(), &made));
    return made;
  }
  ze_module_handle_t module(std::string_view input = "code", std::size_t on = 0) const {
    const ze_module_desc_t description = module_of(input);
    ze_module_handle_t made = nullptr;
    ok(zeModuleCreate(context, devices.at(on), &description, &made, nullptr));
    return made;
  }

  ze_driver_handle_t driver = nullptr;
  std::array<ze_device_handle_t, 2> devices{};
  ze_context_handle_t context = nullptr;
};

inline ze_event_handle_t event_in(ze_event_pool_handle_t pool) {
  ze_event_handle_t made = nullptr;
  ok(zeEventCreate(pool, &kEvent, &made));
  return made;
}

inline ze_kernel_handle_t kernel_in(ze_module_handle_t module, const char* name) {
  const ze_kernel_desc_t description{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, name};
  ze_kernel_handle_t made = nullptr;
  ok(zeKernelCreate(module, &description, &made));
  return made;
}
