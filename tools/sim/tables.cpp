#include "tables.hpp"

#include <cstdlib>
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

struct Place {
  std::string_view function;
  std::string_view getter;
  std::size_t index;
};
constexpr Place kPlaces[] = {
#define TABLE(getter)
#define SLOT(function, getter, index, minor) {#function, #getter, index},
#include "slots.def"
#undef TABLE
#undef SLOT
};
constexpr std::string_view kGetters[] = {
#define TABLE(getter) #getter,
#define SLOT(function, getter, index, minor)
#include "slots.def"
};

std::string_view short_name(std::string_view getter) { return getter.substr(0, getter.find("ProcAddrTable")); }

void offer_everything() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (auto* offer : {offer_devices, offer_handles, offer_memory, offer_commands, offer_modules}) offer();
    const char* lacks = std::getenv("ZESIM_LACKS");
    for (const Place& place : kPlaces) {
      if (lacks == nullptr || place.function != lacks) continue;
      std::erase_if(immortal<Slots>()[short_name(place.getter)],
                    [&](const Slot& slot) { return slot.index == place.index; });
    }
  });
}

ze_result_t fill(std::string_view getter, std::uint32_t version, void** table) {
  offer_everything();
  if (table == nullptr) return kBadPointer;
  const auto slots = immortal<Slots>().find(getter);
  if (slots == immortal<Slots>().end()) return kOk;
  for (const Slot& slot : slots->second) {
    if (slot.since_minor <= ZE_MINOR_VERSION(version)) table[slot.index] = slot.function;  // an older table is shorter
  }
  return kOk;
}

// As ze_dditable_driver_t and its kin for tools and sysman are laid out.
struct DriverTables {
  explicit DriverTables(std::string_view prefix) {
    std::size_t count = 0;
    for (const std::string_view getter : kGetters) {
      if (!getter.starts_with(prefix)) continue;
      fill(short_name(getter), version, slots.at(count).data());
      tables.at(count) = slots.at(count).data();
      ++count;
    }
  }
  DriverTables() : is_valid(0) {}

  std::uint32_t version = ZE_MAKE_VERSION(1, 17);
  std::uint8_t is_valid = 1;
  std::array<void*, 64> tables{};
  std::array<std::array<void*, 128>, 64> slots{};
};

}  // namespace

bool offers_ddi_handles() {
  const char* text = std::getenv("ZESIM_DDI_HANDLES");
  return text != nullptr && std::string_view(text) == "1";
}

void Cell::set_live(bool is_live) {
  static const auto* const kCore = new DriverTables("zeGet");
  static const auto* const kTools = new DriverTables("zetGet");
  static const auto* const kSysman = new DriverTables("zesGet");
  static const auto* const kInvalid = new DriverTables();
  core = is_live ? kCore : kInvalid;
  tools = is_live ? kTools : kInvalid;
  sysman = is_live ? kSysman : kInvalid;
}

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
