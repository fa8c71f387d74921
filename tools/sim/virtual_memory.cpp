// Physical blocks, reserved addresses, and mappings of the one into the other.
#include <sys/mman.h>

#include "answers.hpp"
#include "entry.hpp"
#include "machine.hpp"
#include "ranges.hpp"

namespace zesim {
namespace {

// Shared pages of no file, so that a block costs no descriptor. A mapping keeps them after the block has gone.
struct Physical {
  static constexpr std::string_view kKind = "physical_memory";
  std::shared_ptr<char> pages;
  Range range;
};

void* map_fresh(const void* place, std::size_t size, int flags) {
  return mmap(const_cast<void*>(place), size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

ze_result_t create_block(ze_context_handle_t /*context*/, ze_device_handle_t device,
                         ze_physical_mem_desc_t* description, ze_physical_mem_handle_t* out) {
  if (description == nullptr) return kBadPointer;
  const std::size_t size = description->size;
  if (size == 0) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  Store& store = device == nullptr ? immortal<Machine>().host_memory : state_of<Device>(device).memory;
  void* pages = size > store.free() ? MAP_FAILED : map_fresh(nullptr, size, MAP_SHARED);
  if (pages == MAP_FAILED) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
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
  void* base = map_fresh(hint, size, MAP_PRIVATE);
  if (base == MAP_FAILED) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  immortal<AddressSpace>().reservations[static_cast<char*>(base)] = {count_up("virtual_reservation"), size};
  return answer(out, base);
}

ze_result_t unmap(ze_context_handle_t /*context*/, const void* start, std::size_t size) {
  Ranges& mappings = immortal<AddressSpace>().mappings;
  auto next = mappings.lower_bound(static_cast<const char*>(start));
  while (next != mappings.end() && next->first + next->second.size <= static_cast<const char*>(start) + size) {
    map_fresh(next->first, next->second.size, MAP_PRIVATE | MAP_FIXED);
    next = erase(mappings, next);
  }
  return kOk;
}

ze_result_t free_reservation(ze_context_handle_t context, const void* base, std::size_t size) {
  Ranges& reservations = immortal<AddressSpace>().reservations;
  const auto found = reservations.find(static_cast<const char*>(base));
  if (found == reservations.end() || found->second.size != size) return kBadArgument;
  unmap(context, base, size);
  munmap(const_cast<void*>(base), size);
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
  // With an old size of 0, the pages stay where they are as well.
  if (mremap(block.pages.get() + offset, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED) {
    return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
  }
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
