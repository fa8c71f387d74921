#include "tables.hpp"

#include <map>
#include <mutex>
#include <vector>

#include "registry.hpp"

namespace zesim {
namespace {

struct Slot {
  std::size_t index;
  std::uint32_t since_minor;
  void* function;
};
using Slots = std::map<std::string_view, std::vector<Slot>>;
using Extensions = std::map<std::string_view, void*>;

ze_result_t fill(std::string_view getter, std::uint32_t version, void** table) {
  static std::once_flag once;
  std::call_once(once, [] {
    for (auto* offer : {offer_devices, offer_handles, offer_memory, offer_commands, offer_modules}) offer();
  });
  if (table == nullptr) return kBadPointer;
  const auto slots = immortal<Slots>().find(getter);
  if (slots == immortal<Slots>().end()) return kOk;
  for (const Slot& slot : slots->second) {
    if (slot.since_minor <= ZE_MINOR_VERSION(version)) table[slot.index] = slot.function;  // an older table is shorter
  }
  return kOk;
}

}  // namespace

Table& Table::add(std::size_t index, std::uint32_t since_minor, void* function) {
  immortal<Slots>()[getter_].push_back({index, since_minor, function});
  return *this;
}

void add_extension(std::string_view name, void* function) { immortal<Extensions>()[name] = function; }

void* find_extension(std::string_view name) {
  const auto found = immortal<Extensions>().find(name);
  return found == immortal<Extensions>().end() ? nullptr : found->second;
}

}  // namespace zesim

// The driver's only exports. Loader 1.8 insists on the tools and sysman getters, even if they fill nothing.
#define GETTER(name)                                                                                               \
  extern "C" [[gnu::visibility("default")]] ze_result_t name##ProcAddrTable(std::uint32_t version, void** table) { \
    return zesim::fill(#name, version, table);                                                                     \
  }
// clang-format off
GETTER(zeGetGlobal) GETTER(zeGetDriver) GETTER(zeGetDevice) GETTER(zeGetContext) GETTER(zeGetCommandQueue)
GETTER(zeGetCommandList) GETTER(zeGetCommandListExp) GETTER(zeGetEventPool) GETTER(zeGetEvent) GETTER(zeGetFence)
GETTER(zeGetImage) GETTER(zeGetImageExp) GETTER(zeGetSampler) GETTER(zeGetModule) GETTER(zeGetModuleBuildLog)
GETTER(zeGetKernel) GETTER(zeGetMem) GETTER(zeGetPhysicalMem) GETTER(zeGetVirtualMem) GETTER(zeGetGraph)
GETTER(zeGetExecutableGraph)

GETTER(zetGetDevice) GETTER(zetGetContext) GETTER(zetGetCommandList) GETTER(zetGetModule) GETTER(zetGetKernel)
GETTER(zetGetMetricGroup) GETTER(zetGetMetric) GETTER(zetGetMetricStreamer) GETTER(zetGetMetricQueryPool)
GETTER(zetGetMetricQuery) GETTER(zetGetTracerExp) GETTER(zetGetDebug)

GETTER(zesGetDriver) GETTER(zesGetDevice) GETTER(zesGetScheduler) GETTER(zesGetPerformanceFactor) GETTER(zesGetPower)
GETTER(zesGetFrequency) GETTER(zesGetEngine) GETTER(zesGetStandby) GETTER(zesGetFirmware) GETTER(zesGetMemory)
GETTER(zesGetFabricPort) GETTER(zesGetTemperature) GETTER(zesGetPsu) GETTER(zesGetFan) GETTER(zesGetLed)
GETTER(zesGetRas) GETTER(zesGetDiagnostics)
    // clang-format on
