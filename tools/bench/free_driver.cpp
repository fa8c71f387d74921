// A driver whose events and barriers cost almost nothing: no lock, no memory and no bookkeeping.
// Everything else is the simulator's, which this library links, so that the loader finds its other getters.
#include <dlfcn.h>
#include <level_zero/ze_ddi.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace {

constexpr std::uintptr_t kEventBytes = 64;
constexpr std::uintptr_t kBytesPerThread = std::uintptr_t{1} << 40;

// As with malloc, each thread has addresses of its own, and the last one freed is the next one used.
std::atomic<std::uintptr_t> threads = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::uintptr_t highest = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local ze_event_handle_t freed = nullptr;

ze_result_t create(ze_event_pool_handle_t /*pool*/, const ze_event_desc_t* /*description*/, ze_event_handle_t* out) {
  if (highest == 0) highest = ++threads * kBytesPerThread;
  *out = freed != nullptr ? std::exchange(freed, nullptr) : reinterpret_cast<ze_event_handle_t>(highest += kEventBytes);
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy(ze_event_handle_t event) {
  freed = event;
  return ZE_RESULT_SUCCESS;
}

template <class Table>
ze_result_t from_simulator(const char* getter, ze_api_version_t version, Table* table) {
  return reinterpret_cast<ze_result_t (*)(ze_api_version_t, Table*)>(dlsym(RTLD_NEXT, getter))(version, table);
}

constexpr auto kSucceed = [](auto...) { return ZE_RESULT_SUCCESS; };

}  // namespace

ze_result_t zeGetEventProcAddrTable(ze_api_version_t version, ze_event_dditable_t* pDdiTable) {
  const ze_result_t result = from_simulator("zeGetEventProcAddrTable", version, pDdiTable);
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnDestroy = destroy;
  if (std::getenv("BENCH_NEW_ADDRESSES") != nullptr) pDdiTable->pfnDestroy = kSucceed;
  return result;
}

ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t version, ze_command_list_dditable_t* pDdiTable) {
  const ze_result_t result = from_simulator("zeGetCommandListProcAddrTable", version, pDdiTable);
  pDdiTable->pfnAppendBarrier = kSucceed;
  return result;
}
