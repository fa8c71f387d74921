#include "simulator/driver/tables.hpp"

#include <cstdlib>
#include <map>
#include <string>
#include <utility>

#include "simulator/core/notes.hpp"
#include "simulator/core/registry.hpp"

namespace zesim {
namespace {

struct Slot {
  std::string_view function;
  std::string_view getter;
  std::size_t index;
  std::uint32_t since_minor;
};
constexpr Slot kSlots[] = {
#define TABLE(getter)
#define SLOT(function, getter, index, minor) {#function, #getter, index, minor},
#include "simulator/driver/slots.def"
#undef TABLE
#undef SLOT
};
constexpr std::string_view kGetters[] = {
#define TABLE(getter) #getter,
#define SLOT(function, getter, index, minor)
#include "simulator/driver/slots.def"
#undef TABLE
};

ze_result_t refuse(std::size_t slot) {
  const Entered entered(kSlots[slot].function);
  note_lacking(kSlots[slot].function);
  return kUnsupported;
}

// An empty slot would crash whoever calls through it unasked, as some loaders and runtimes do.
template <std::size_t... slots>
std::array<void*, sizeof...(slots)> refusals(std::index_sequence<slots...> /*all*/) {
  return {reinterpret_cast<void*>(+[] { return refuse(slots); })...};
}

using ByName = std::map<std::string_view, void*>;

struct Functions {
  Functions() {
    for (auto* offer :
         {offer_captures, offer_devices, offer_driver, offer_events, offer_handles, offer_images, offer_kernels,
          offer_lists, offer_memory, offer_modules, offer_sysman, offer_transfers, offer_virtual_memory}) {
      offer();
    }
    const char* lacks = std::getenv("ZESIM_LACKS");
    for (std::size_t i = 0; i < in_slots.size(); ++i) {
      if (const auto offered = immortal<ByName>().extract(kSlots[i].function)) in_slots.at(i) = offered.mapped();
      if (lacks != nullptr && kSlots[i].function == lacks) in_slots.at(i) = nullptr;
    }
  }

  std::array<void*, std::size(kSlots)> in_slots = refusals(std::make_index_sequence<std::size(kSlots)>());
};

ze_result_t fill(std::string_view getter, std::uint32_t version, void** table) {
  if (table == nullptr) return kBadPointer;
  for (std::size_t i = 0; i < std::size(kSlots); ++i) {
    const Slot& slot = kSlots[i];
    // An older table is shorter.
    if (slot.getter != getter || slot.since_minor > ZE_MINOR_VERSION(version)) continue;
    table[slot.index] = immortal<Functions>().in_slots.at(i);
  }
  return kOk;
}

// As ze_dditable_driver_t and its kin for tools and sysman are laid out.
struct DriverTables {
  explicit DriverTables(std::string_view prefix) {
    std::size_t count = 0;
    for (const std::string_view getter : kGetters) {
      if (!getter.starts_with(prefix)) continue;
      fill(getter, version, slots.at(count).data());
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

void add_function(std::string_view name, void* function) { immortal<ByName>()[name] = function; }

void* find_extension(std::string_view name) {
  const auto found = immortal<ByName>().find(name);
  return found == immortal<ByName>().end() ? nullptr : found->second;
}

}  // namespace zesim

// All that the driver exports to the loader.
#define TABLE(getter)                                                                                 \
  extern "C" [[gnu::visibility("default")]] ze_result_t getter(std::uint32_t version, void** table) { \
    return zesim::fill(#getter, version, table);                                                      \
  }
#include "simulator/driver/slots.def"
