// Physical blocks, reserved addresses, and mappings of the one into the other.
#include <sys/mman.h>

#include "simulator/checks/host_accesses.hpp"
#include "simulator/checks/missing_waits.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/entry.hpp"
#include "simulator/driver/machine.hpp"
#include "simulator/memory/checked_memory.hpp"
#include "simulator/memory/pattern.hpp"
#include "simulator/memory/ranges.hpp"

namespace zesim {
namespace {

// Shared pages of no file, so that a block costs no descriptor. A mapping keeps them after the block has gone.
struct Physical {
  static constexpr std::string_view kKind = "physical_memory";
  std::shared_ptr<char> pages;
  Range range;
};

void* map_fresh(const void* place, std::size_t size, int flags) {
  void* start = mmap(const_cast<void*>(place), size, kReadWrite, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

ze_result_t create_block(ze_context_handle_t /*context*/, ze_device_handle_t device,
                         ze_physical_mem_desc_t* description, ze_physical_mem_handle_t* out) {
  if (description == nullptr) return kBadPointer;
  const std::size_t size = description->size;
  if (size == 0) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  Store& store = device == nullptr ? immortal<Machine>().host_memory : state_of<Device>(device).memory;
  void* pages = size > store.free() ? nullptr : map_fresh(nullptr, size, MAP_SHARED);
  if (pages == nullptr) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  // Shared pages cannot get the pattern without becoming resident.
  constexpr std::size_t kMostWithPattern = std::size_t{2} << 20;
  if (settings().checks_accesses) write_pattern(address_of(pages), std::min(size, kMostWithPattern));
  store.take(size);
  const auto give_back = [&store, size](char* start) {
    munmap(start, size);
    store.used -= size;
  };
  const ze_memory_type_t type = device == nullptr ? ZE_MEMORY_TYPE_HOST : ZE_MEMORY_TYPE_DEVICE;
  return create(out, Physical{{static_cast<char*>(pages), give_back}, {{}, size, type, device}});
}

ze_result_t reserve(ze_context_handle_t /*context*/, const void* hint, std::size_t size, void** out) {
  if (out == nullptr) return kBadPointer;
  if (const auto error = planned_failure(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)) return *error;
  void* base = settings().checks_accesses ? checked_memory().reserve(size) : map_fresh(hint, size, MAP_PRIVATE);
  if (base == nullptr) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  immortal<AddressSpace>().reservations[static_cast<char*>(base)] = {count_up("virtual_reservation"), size};
  return answer(out, base);
}

ze_result_t unmap(ze_context_handle_t /*context*/, const void* start, std::size_t size) {
  Ranges& mappings = immortal<AddressSpace>().mappings;
  auto next = mappings.lower_bound(static_cast<const char*>(start));
  while (next != mappings.end() && next->first + next->second.size <= static_cast<const char*>(start) + size) {
    if (settings().checks_accesses) {
      if (settings().checks_waits) {
        missing_waits().release({address_of(next->first), address_of(next->first) + next->second.size}, std::nullopt);
      }
      checked_memory().unmap(next->first, next->second.size);
    } else {
      replace_pages(address_of(next->first), next->second.size, kReadWrite);
    }
    next = erase(mappings, next);
  }
  return kOk;
}

ze_result_t free_reservation(ze_context_handle_t context, const void* base, std::size_t size) {
  Ranges& reservations = immortal<AddressSpace>().reservations;
  const auto found = reservations.find(static_cast<const char*>(base));
  if (found == reservations.end() || found->second.size != size) return kBadArgument;
  unmap(context, base, size);
  if (settings().checks_accesses) {
    checked_memory().unreserve(found->first, size);
  } else {
    munmap(const_cast<void*>(base), size);
  }
  erase(reservations, found);
  return kOk;
}

ze_result_t map(ze_context_handle_t /*context*/, const void* address, std::size_t size, ze_physical_mem_handle_t handle,
                std::size_t offset, ze_memory_access_attribute_t /*access*/) {
  if (const auto error = planned_failure(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)) return *error;
  auto& space = immortal<AddressSpace>();
  const Physical& block = state_of<Physical>(handle);
  const auto* start = static_cast<const char*>(address);
  const auto reserved = containing(space.reservations, start);
  if (size == 0 || size > block.range.size || offset > block.range.size - size) return kBadArgument;
  if (reserved == space.reservations.end() || start + size > reserved->first + reserved->second.size) {
    return kBadArgument;
  }
  const auto next = space.mappings.lower_bound(start);
  if (containing(space.mappings, start) != space.mappings.end() ||
      (next != space.mappings.end() && next->first < start + size)) {
    return kBadArgument;
  }
  char* pages = block.pages.get() + offset;
  if (!(settings().checks_accesses ? checked_memory().map(start, size, pages, block.range.type)
                                   : map_again(address_of(pages), size, address_of(start)))) {
    return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
  }
  watch_host_accesses();
  space.mappings[start] = {count_up("virtual_mapping"), size, block.range.type, block.range.device};
  return kOk;
}

}  // namespace

void offer_virtual_memory() {
  OFFER(zePhysicalMemCreate, create_block);
  DESTROYS(zePhysicalMemDestroy, physical_memory);
  OFFER(zeVirtualMemReserve, reserve);
  OFFER(zeVirtualMemFree, free_reservation);
  OFFER(zeVirtualMemQueryPageSize, [](auto, auto, auto, auto* size) { return answer(size, kPageBytes); });
  OFFER(zeVirtualMemMap, map);
  OFFER(zeVirtualMemUnmap, unmap);
  OFFER(zeVirtualMemSetAccessAttribute, succeed);
}

}  // namespace zesim
