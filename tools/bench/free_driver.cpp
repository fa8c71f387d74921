// A driver whose events, memory and commands cost almost nothing: no lock, no memory and no bookkeeping.
// Everything else is the simulator's, which this library links, so that the loader finds its other getters.
#include <dlfcn.h>
#include <level_zero/ze_ddi.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace {

constexpr std::uintptr_t kObjectBytes = 64;
constexpr std::uintptr_t kBytesPerThread = std::uintptr_t{1} << 40;

// As with malloc, each thread has addresses of its own, and the last one freed is the next one used.
std::atomic<std::uintptr_t> threads = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::uintptr_t highest = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local void* freed = nullptr;

template <class Handle>
ze_result_t create(Handle* out) {
  if (highest == 0) highest = ++threads * kBytesPerThread;
  *out = static_cast<Handle>(freed != nullptr ? std::exchange(freed, nullptr)
                                              : reinterpret_cast<void*>(highest += kObjectBytes));
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy(void* object) {
  freed = object;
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
  pDdiTable->pfnCreate = [](auto, auto, auto out) { return create(out); };
  pDdiTable->pfnDestroy = [](auto event) { return destroy(event); };
  pDdiTable->pfnHostReset = kSucceed;
  if (std::getenv("BENCH_NEW_ADDRESSES") != nullptr) pDdiTable->pfnDestroy = kSucceed;
  return result;
}

ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t version, ze_command_list_dditable_t* pDdiTable) {
  const ze_result_t result = from_simulator("zeGetCommandListProcAddrTable", version, pDdiTable);
  pDdiTable->pfnAppendMemoryCopy = kSucceed;
  return result;
}

ze_result_t zeGetCommandQueueProcAddrTable(ze_api_version_t version, ze_command_queue_dditable_t* pDdiTable) {
  const ze_result_t result = from_simulator("zeGetCommandQueueProcAddrTable", version, pDdiTable);
  pDdiTable->pfnExecuteCommandLists = kSucceed;
  pDdiTable->pfnSynchronize = kSucceed;
  return result;
}

// The size that is asked for does not matter: nothing reads or writes this memory.
ze_result_t zeGetMemProcAddrTable(ze_api_version_t version, ze_mem_dditable_t* pDdiTable) {
  const ze_result_t result = from_simulator("zeGetMemProcAddrTable", version, pDdiTable);
  pDdiTable->pfnAllocDevice = [](auto, auto, auto, std::size_t alignment, auto, auto out) {
    // The workload asks for an alignment where it wants to be refused.
    return alignment == 0 ? create(out) : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  };
  pDdiTable->pfnFree = [](auto, auto memory) { return destroy(memory); };
  return result;
}
