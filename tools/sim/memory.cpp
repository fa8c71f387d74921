// Allocations of every type are host memory. Reservations, mappings and imports are only recorded.
#include <level_zero/ze_ddi.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <utility>

#include "answers.hpp"
#include "registry.hpp"
#include "tables.hpp"

namespace zesim {
namespace {

constexpr std::size_t kPageBytes = std::size_t{64} << 10;

struct Range {
  Tally tally;
  std::size_t size = 0;
  ze_memory_type_t type = ZE_MEMORY_TYPE_UNKNOWN;
  ze_device_handle_t device = nullptr;
};
using Ranges = std::map<const char*, Range>;

struct Memory {
  Ranges allocations;
  Ranges reservations;
  Ranges mappings;
  Ranges imports;
  std::uint64_t allocated = 0;
  // As in the GPU driver, a freed block is the next one handed out for its size.
  void* spare = nullptr;
  std::size_t spare_size = 0;
};

Ranges::iterator containing(Ranges& ranges, const void* address) {
  const auto after = ranges.upper_bound(static_cast<const char*>(address));
  if (after == ranges.begin()) return ranges.end();
  const auto candidate = std::prev(after);
  return address < candidate->first + candidate->second.size ? candidate : ranges.end();
}

Ranges::iterator erase(Ranges& ranges, Ranges::iterator range) {
  count_down(range->second.tally);
  return ranges.erase(range);
}

ze_result_t allocate(std::string_view function, std::string_view kind, Range range, std::size_t alignment, void** out) {
  const auto lock = enter();
  auto& memory = immortal<Memory>();
  const ze_result_t no_room =
      range.type == ZE_MEMORY_TYPE_HOST ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  if (out == nullptr) return kBadPointer;
  if (range.size == 0) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  if (alignment != 0 && !std::has_single_bit(alignment)) return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
  if (const auto error = planned_failure(function, no_room)) return *error;
  if (range.size > kMemoryBytes - memory.allocated) return no_room;

  alignment = std::max<std::size_t>(alignment, 64);
  void* block = nullptr;
  if (memory.spare_size == range.size && reinterpret_cast<std::uintptr_t>(memory.spare) % alignment == 0) {
    std::swap(block, memory.spare);
  }
  if (block == nullptr && posix_memalign(&block, alignment, range.size) != 0) return no_room;
  range.tally = count_up(kind);
  memory.allocated += range.size;
  memory.allocations[static_cast<char*>(block)] = range;
  return answer(out, block);
}

// Any address inside frees the whole, through any context.
ze_result_t release(std::string_view function, const void* address) {
  const auto lock = enter();
  auto& memory = immortal<Memory>();
  if (const auto error = planned_failure(function, ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE)) return *error;
  const auto found = containing(memory.allocations, address);
  if (found == memory.allocations.end()) return kBadArgument;
  std::free(std::exchange(memory.spare, const_cast<char*>(found->first)));
  memory.spare_size = found->second.size;
  memory.allocated -= found->second.size;
  erase(memory.allocations, found);
  return kOk;
}

// No other process shares anything with this one: an opened handle is a fresh page.
ze_result_t open_ipc(std::string_view function, ze_device_handle_t device, void** out) {
  return allocate(function, "ipc_memory", {{}, kPageBytes, ZE_MEMORY_TYPE_DEVICE, device}, 0, out);
}

ze_result_t allocation_properties(ze_context_handle_t /*context*/, const void* address,
                                  ze_memory_allocation_properties_t* properties, ze_device_handle_t* device) {
  const auto lock = enter();
  auto& allocations = immortal<Memory>().allocations;
  const auto found = containing(allocations, address);
  const Range range = found == allocations.end() ? Range{} : found->second;
  answer(device, range.device);
  return describe(properties, [&](auto& p) {
    p.type = range.type;
    p.pageSize = kPageBytes;
  });
}

ze_result_t address_range(ze_context_handle_t /*context*/, const void* address, void** base, std::size_t* size) {
  const auto lock = enter();
  auto& allocations = immortal<Memory>().allocations;
  const auto found = containing(allocations, address);
  if (found == allocations.end()) return kBadArgument;
  answer<void*>(base, const_cast<char*>(found->first));
  answer(size, found->second.size);
  return kOk;
}

ze_result_t reserve(ze_context_handle_t /*context*/, const void* /*hint*/, std::size_t size, void** out) {
  const auto lock = enter();
  if (out == nullptr) return kBadPointer;
  if (const auto error = planned_failure("zeVirtualMemReserve", ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)) return *error;
  void* base = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  immortal<Memory>().reservations[static_cast<char*>(base)] = {count_up("virtual_reservation"), size};
  return answer(out, base);
}

void end_mappings(const char* start, std::size_t size) {
  Ranges& mappings = immortal<Memory>().mappings;
  auto next = mappings.lower_bound(start);
  while (next != mappings.end() && next->first + next->second.size <= start + size) next = erase(mappings, next);
}

ze_result_t free_reservation(ze_context_handle_t /*context*/, const void* base, std::size_t size) {
  const auto lock = enter();
  Ranges& reservations = immortal<Memory>().reservations;
  const auto found = reservations.find(static_cast<const char*>(base));
  if (found == reservations.end() || found->second.size != size) return kBadArgument;
  end_mappings(found->first, size);
  munmap(const_cast<void*>(base), size);
  erase(reservations, found);
  return kOk;
}

ze_result_t map(const void* start, std::size_t size) {
  const auto lock = enter();
  auto& memory = immortal<Memory>();
  if (const auto error = planned_failure("zeVirtualMemMap", ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)) return *error;
  const bool reserved = containing(memory.reservations, start) != memory.reservations.end();
  if (size == 0 || !reserved || containing(memory.mappings, start) != memory.mappings.end()) return kBadArgument;
  memory.mappings[static_cast<const char*>(start)] = {count_up("virtual_mapping"), size};
  return kOk;
}

void offer_imports() {
  offer_extension("zexDriverImportExternalPointer", [](void*, const char* start, std::size_t size) {
    const auto lock = enter();
    Ranges& imports = immortal<Memory>().imports;
    if (start == nullptr || size == 0) return kBadArgument;
    const auto earlier = containing(imports, start);
    if (earlier != imports.end()) return start + size <= earlier->first + earlier->second.size ? kOk : kBadArgument;
    imports[start] = {count_up("imported_host_pointer"), size};
    return kOk;
  });
  offer_extension("zexDriverReleaseImportedPointer", [](void*, const void* address) {
    const auto lock = enter();
    Ranges& imports = immortal<Memory>().imports;
    const auto found = containing(imports, address);
    if (found == imports.end()) return kBadArgument;
    erase(imports, found);
    return kOk;
  });
}

}  // namespace

void offer_memory() {
  using M = ze_mem_dditable_t;
  Table("zeGetMem")
      .set(&M::pfnAllocDevice,
           [](auto, auto, auto size, auto alignment, auto device, auto out) {
             return allocate("zeMemAllocDevice", "memory", {{}, size, ZE_MEMORY_TYPE_DEVICE, device}, alignment, out);
           })
      .set(&M::pfnAllocHost,
           [](auto, auto, auto size, auto alignment, auto out) {
             return allocate("zeMemAllocHost", "memory", {{}, size, ZE_MEMORY_TYPE_HOST}, alignment, out);
           })
      .set(&M::pfnAllocShared,
           [](auto, auto, auto, auto size, auto alignment, auto device, auto out) {
             return allocate("zeMemAllocShared", "memory", {{}, size, ZE_MEMORY_TYPE_SHARED, device}, alignment, out);
           })
      .set(&M::pfnFree, [](auto, auto address) { return release("zeMemFree", address); })
      .set(
          &M::pfnFreeExt, [](auto, auto, auto address) { return release("zeMemFreeExt", address); }, 3)
      .set(&M::pfnGetAllocProperties, allocation_properties)
      .set(&M::pfnGetAddressRange, address_range)
      .set(&M::pfnGetIpcHandle, [](auto, auto, auto* blob) { return answer(blob, {}); })
      .set(&M::pfnOpenIpcHandle,
           [](auto, auto device, auto, auto, auto out) { return open_ipc("zeMemOpenIpcHandle", device, out); })
      .set(&M::pfnCloseIpcHandle, [](auto, auto address) { return release("zeMemCloseIpcHandle", address); })
      .set_at(10, 6, [](void*, ze_ipc_mem_handle_t) { return kOk; });  // PutIpcHandle
  offer_extension("zexMemOpenIpcHandles", [](void*, ze_device_handle_t device, std::uint32_t, void*, std::uint32_t,
                                             void** out) { return open_ipc("zexMemOpenIpcHandles", device, out); });
  offer_imports();

  using V = ze_virtual_mem_dditable_t;
  Table("zeGetVirtualMem")
      .set(&V::pfnReserve, reserve)
      .set(&V::pfnFree, free_reservation)
      .set(&V::pfnQueryPageSize, [](auto, auto, auto, auto* size) { return answer(size, kPageBytes); })
      .set(&V::pfnMap, [](auto, auto start, auto size, auto, auto, auto) { return map(start, size); })
      .set(&V::pfnUnmap,
           [](auto, const void* start, auto size) {
             const auto lock = enter();
             end_mappings(static_cast<const char*>(start), size);
             return kOk;
           })
      .set(&V::pfnSetAccessAttribute, succeed);
}

}  // namespace zesim
