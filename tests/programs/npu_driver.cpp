// A stand-in for the NPU's driver: the simulator, which this library links, with the graph extension's tables.
// NPU_VERSION and NPU_SLOTS give the minor version and the length of the graph table, which ends at a forbidden page.
#include <dlfcn.h>
#include <level_zero/ze_ddi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "npu.hpp"

namespace {

constexpr ze_result_t kOk = ZE_RESULT_SUCCESS;

std::uint32_t setting(const char* name, std::uint32_t usual) {
  const char* text = std::getenv(name);
  return text == nullptr ? usual : static_cast<std::uint32_t>(std::strtoul(text, nullptr, 10));
}

// A handle is the address of its flag.
std::array<bool, 64> is_live{};
std::size_t made = 0;

ze_result_t make(bool** out) {
  *(*out = &is_live.at(made++)) = true;
  return kOk;
}
ze_result_t create(void* /*context*/, void* /*device*/, const void* /*description*/, bool** out) { return make(out); }
ze_result_t create_child(void* /*parent*/, std::uint32_t /*number*/, bool** out) { return make(out); }

// With no description the build fails, and leaves its log.
ze_result_t create_with_log(void* /*context*/, void* /*device*/, const void* description, bool** out, bool** log) {
  if (log != nullptr) make(log);
  return description == nullptr ? ZE_RESULT_ERROR_UNKNOWN : make(out);
}

ze_result_t destroy(bool* object) {
  if (!*object) return ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
  *object = false;
  return kOk;
}

ze_result_t count_live(int* out) {
  for (const bool each : is_live) *out += each ? 1 : 0;
  return kOk;
}

template <class Function>
void* slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

void** graph_table() {
  static const auto kPage = static_cast<std::size_t>(getpagesize());
  static auto* const pages =
      static_cast<char*>(mmap(nullptr, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + kPage, kPage, PROT_NONE);
  std::array<void*, 40> slots{};
  slots[kCreate] = slots[kCreate2] = slots[kCreateQuery] = slots[kCreateQuery2] = slot(create);
  slots[kCreate3] = slot(create_with_log);
  slots[kDestroy] = slots[kDestroyQuery] = slots[kDestroyLog] = slot(destroy);
  slots[kGetProperties] = slots[kEvict] = slot(count_live);
  slots[kExecute] = slot(+[] { return kOk; });
  const std::size_t bytes = setting("NPU_SLOTS", 31) * sizeof(void*);
  return static_cast<void**>(std::memcpy(pages + kPage - bytes, slots.data(), bytes));
}

ze_result_t find(ze_driver_handle_t driver, const char* name, void** found) {
  static std::array profiling{slot(create_child), slot(destroy),    slot(create_child), slot(destroy),
                              slot(count_live),   slot(count_live), slot(count_live)};
  static void* finder = slot(+[](ze_driver_handle_t self, TableRequest* request) {
    return find(self, request->name, reinterpret_cast<void**>(request->found));
  });
  const std::string_view wanted = name;
  if (driver == nullptr || !wanted.starts_with("ZE_extension_")) return ZE_RESULT_ERROR_UNKNOWN;
  *found = wanted.ends_with("driver_npu") ? &finder : wanted.ends_with("data") ? profiling.data() : graph_table();
  return kOk;
}

ze_result_t list(ze_driver_handle_t /*driver*/, std::uint32_t* count, ze_driver_extension_properties_t* out) {
  const std::array<ze_driver_extension_properties_t, 4> all{{
      {"ZE_extension_graph_1_0", ZE_MAKE_VERSION(1, 0)},
      {"ZE_extension_graph", ZE_MAKE_VERSION(1U, setting("NPU_VERSION", 18))},
      {"ZE_extension_profiling_data", ZE_MAKE_VERSION(1, 0)},
      {"ZE_extension_driver_npu", ZE_MAKE_VERSION(1, 0)},
  }};
  if (out != nullptr) std::memcpy(out, all.data(), std::min<std::size_t>(*count, all.size()) * sizeof *out);
  *count = all.size();
  return kOk;
}

}  // namespace

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t* pDdiTable) {
  const ze_result_t result =
      reinterpret_cast<decltype(&zeGetDriverProcAddrTable)>(dlsym(RTLD_NEXT, __func__))(version, pDdiTable);
  pDdiTable->pfnGetExtensionProperties = list;
  pDdiTable->pfnGetExtensionFunctionAddress = find;
  return result;
}
