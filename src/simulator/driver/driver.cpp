// The driver: how it starts, and what it says of itself.
#include <cstdio>

#include "simulator/checks/missing_waits.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/core/notes.hpp"
#include "simulator/cpu/opencl.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/entry.hpp"
#include "simulator/driver/machine.hpp"
#include "simulator/memory/checked_memory.hpp"

namespace zesim {
namespace {

constexpr std::uint32_t kDdiHandlesType = 0x20027;
constexpr std::uint32_t kGpuDriverFlag = 1;  // to zeInit and to zeInitDrivers alike

constexpr const char* kExtensions[] = {
    "ZE_experimental_global_offset",  "ZE_experimental_immediate_command_list_append",
    "ZE_experimental_module_program", "ZE_experimental_relaxed_allocation_limits",
    "ZE_extension_device_ip_version", "ZE_extension_device_usablemem_size_properties",
    "ZE_extension_image_view",        "ZE_extension_memory_free_policies",
    "ZE_extension_pci_properties",
};

// Empty if it can.
std::string why_it_cannot_start() {
  try {
    if (settings().executes_kernels) opencl::limits();
    if (settings().checks_accesses) checked_memory();
    return "";
  } catch (const opencl::Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "accesses cannot be checked, since the process may not reserve a terabyte of address space. Lift the limit "
           "of "
           "`ulimit -v`, or give --check-kernels=off";
  }
}

ze_result_t start(std::uint32_t flags) {
  if (flags != 0 && (flags & kGpuDriverFlag) == 0) return ZE_RESULT_ERROR_UNINITIALIZED;
  if (const std::string why = why_it_cannot_start(); !why.empty()) {
    note(why);
    return ZE_RESULT_ERROR_UNINITIALIZED;
  }
  if (settings().checks_accesses) {
    const Unlocked unlocked;  // their lookups take the dynamic linker's lock
    tracer();
    missing_waits();
  }
  return kOk;
}

}  // namespace

void offer_driver() {
  OFFER(zeInit, start);
  offer("zeInitDrivers", [](std::uint32_t* count, ze_driver_handle_t* drivers, const void*) {
    const ze_result_t result = start(0);
    return result == kOk ? list_drivers(count, drivers) : result;
  });
  OFFER(zeDriverGet, list_drivers);
  OFFER(zeDriverGetApiVersion, [](auto, ze_api_version_t* version) {
    return answer(reinterpret_cast<std::uint32_t*>(version), ZE_MAKE_VERSION(1U, 13U));
  });
  OFFER(zeDriverGetProperties, [](auto, auto* properties) {
    return describe(properties, [](auto& p) {
      p.driverVersion = 0x01038000;
      answer_chained<std::uint32_t>(p.pNext, kDdiHandlesType, offers_ddi_handles() ? 1 : 0);
    });
  });
  OFFER(zeDriverGetIpcProperties, [](auto, auto* properties) {
    return describe(properties,
                    [](auto& p) { p.flags = ZE_IPC_PROPERTY_FLAG_MEMORY | ZE_IPC_PROPERTY_FLAG_EVENT_POOL; });
  });
  OFFER(zeDriverGetExtensionProperties, [](auto, auto* count, auto* items) {
    return enumerate(count, items, std::size(kExtensions), [](auto& item, std::uint32_t i) {
      std::snprintf(item.name, sizeof item.name, "%s", kExtensions[i]);
      item.version = ZE_MAKE_VERSION(1, 0);
    });
  });
  OFFER(zeDriverGetExtensionFunctionAddress, [](auto, const char* name, void** function) {
    void* found = name == nullptr ? nullptr : find_extension(name);
    return found == nullptr ? kBadArgument : answer(function, found);
  });
  offer("zeDriverGetLastErrorDescription", [](ze_driver_handle_t, const char** text) { return answer(text, ""); });
  add_function("zeDriverGetDefaultContext", reinterpret_cast<void*>(+[](ze_driver_handle_t driver) {
                 const Entered entered("zeDriverGetDefaultContext");
                 return exists(driver) ? immortal<Machine>().default_context : nullptr;
               }));
}

}  // namespace zesim

// For `zeleak run`, before it starts a program whose kernels are to execute: why they cannot, or null.
extern "C" [[gnu::visibility("default")]] const char* zesim_why_no_kernels() {
  try {
    zesim::opencl::limits();
    return nullptr;
  } catch (const zesim::opencl::Error& error) {
    return (zesim::immortal<std::string>() = error.what()).c_str();
  }
}
