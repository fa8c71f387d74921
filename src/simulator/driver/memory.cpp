// Allocations of every type are host memory. Imports are only recorded.
#include <bit>
#include <cstdlib>
#include <utility>

#include "simulator/checks/host_accesses.hpp"
#include "simulator/checks/missing_waits.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/entry.hpp"
#include "simulator/driver/machine.hpp"
#include "simulator/memory/blocks.hpp"
#include "simulator/memory/checked_memory.hpp"
#include "simulator/memory/ranges.hpp"
#include "simulator/schedule/streams.hpp"

namespace zesim {
namespace {

Store& store_for(const Range& range) {
  return range.device == nullptr ? immortal<Machine>().host_memory : state_of<Device>(range.device).memory;
}

ze_result_t allocate(std::string_view kind, Range range, std::size_t alignment, void** out) {
  const ze_result_t no_room =
      range.type == ZE_MEMORY_TYPE_HOST ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  if (out == nullptr) return kBadPointer;
  if (range.size == 0) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  if (alignment != 0 && !std::has_single_bit(alignment)) return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
  if (const auto error = planned_failure(no_room)) return *error;
  if (range.size > store_for(range).free()) return no_room;

  alignment = std::max<std::size_t>(alignment, 128);  // of the widest vector that a kernel may store
  void* block = settings().checks_accesses ? checked_memory().allocate(range.size, alignment, range.type)
                                           : take_block(range.size, alignment);
  watch_host_accesses();
  if (block == nullptr) return no_room;
  range.tally = count_up(kind);
  store_for(range).take(range.size);
  immortal<AddressSpace>().allocations[static_cast<char*>(block)] = range;
  return answer(out, block);
}

// Any address inside frees the whole, through any context.
ze_result_t release(const void* address) {
  Ranges& allocations = immortal<AddressSpace>().allocations;
  if (const auto error = planned_failure(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE)) return *error;
  const auto found = containing(allocations, address);
  if (found == allocations.end()) return kBadArgument;
  const Interval bytes{address_of(found->first), address_of(found->first) + found->second.size};
  if (settings().checks_waits) missing_waits().release(bytes, tracer().origin());
  const auto recycle = [bytes, block = const_cast<char*>(found->first), size = found->second.size] {
    if (settings().checks_waits) missing_waits().release(bytes, std::nullopt);
    settings().checks_accesses ? checked_memory().free(block) : give_back_block(block, size);
    watch_host_accesses();
  };
  has_pending_work() ? after_pending_work(recycle) : recycle();
  store_for(found->second).used -= found->second.size;
  erase(allocations, found);
  return kOk;
}

// No other process shares anything with this one: an opened handle is a fresh page.
ze_result_t open_ipc(ze_device_handle_t device, void** out) {
  return allocate("ipc_memory", {{}, kPageBytes, ZE_MEMORY_TYPE_DEVICE, device}, 0, out);
}

const Ranges::value_type* allocation_or_mapping_at(const void* address) {
  for (Ranges* ranges : {&immortal<AddressSpace>().allocations, &immortal<AddressSpace>().mappings}) {
    if (const auto found = containing(*ranges, address); found != ranges->end()) return &*found;
  }
  return nullptr;
}

ze_result_t allocation_properties(ze_context_handle_t /*context*/, const void* address,
                                  ze_memory_allocation_properties_t* properties, ze_device_handle_t* device) {
  const auto* found = allocation_or_mapping_at(address);
  const Range range = found == nullptr ? Range{} : found->second;
  answer(device, range.device);
  return describe(properties, [&](auto& p) {
    p.type = range.type;
    p.pageSize = kPageBytes;
  });
}

ze_result_t address_range(ze_context_handle_t /*context*/, const void* address, void** base, std::size_t* size) {
  const auto* found = allocation_or_mapping_at(address);
  if (found == nullptr) return kBadArgument;
  answer<void*>(base, const_cast<char*>(found->first));
  answer(size, found->second.size);
  return kOk;
}

void offer_imports() {
  offer("zexDriverImportExternalPointer", [](ze_driver_handle_t, const char* start, std::size_t size) {
    Ranges& imports = immortal<AddressSpace>().imports;
    if (start == nullptr || size == 0) return kBadArgument;
    const auto earlier = containing(imports, start);
    if (earlier != imports.end()) return start + size <= earlier->first + earlier->second.size ? kOk : kBadArgument;
    imports[start] = {count_up("imported_host_pointer"), size};
    if (settings().checks_accesses) checked_memory().extents.add_foreign(address_of(start), size);
    return kOk;
  });
  offer("zexDriverReleaseImportedPointer", [](ze_driver_handle_t, const void* address) {
    Ranges& imports = immortal<AddressSpace>().imports;
    const auto found = containing(imports, address);
    if (found == imports.end()) return kBadArgument;
    if (settings().checks_accesses) checked_memory().extents.remove_foreign(address_of(found->first));
    erase(imports, found);
    return kOk;
  });
}

}  // namespace

void offer_memory() {
  offer_imports();
  OFFER(zeMemAllocDevice, [](auto, auto, auto size, auto alignment, auto device, auto out) {
    return allocate("memory", {{}, size, ZE_MEMORY_TYPE_DEVICE, device}, alignment, out);
  });
  OFFER(zeMemAllocHost, [](auto, auto, auto size, auto alignment, auto out) {
    return allocate("memory", {{}, size, ZE_MEMORY_TYPE_HOST}, alignment, out);
  });
  OFFER(zeMemAllocShared, [](auto, auto, auto, auto size, auto alignment, auto device, auto out) {
    return allocate("memory", {{}, size, ZE_MEMORY_TYPE_SHARED, device}, alignment, out);
  });
  OFFER(zeMemFree, [](auto, auto address) { return release(address); });
  OFFER(zeMemFreeExt, [](auto, auto, auto address) { return release(address); });
  OFFER(zeMemGetAllocProperties, allocation_properties);
  OFFER(zeMemGetAddressRange, address_range);
  OFFER(zeMemGetIpcHandle, [](auto, const void* address, auto* blob) {
    ze_ipc_mem_handle_t handle{};
    std::memcpy(handle.data, &address, sizeof address);
    return answer(blob, handle);
  });
  OFFER(zeMemOpenIpcHandle, [](auto, auto device, auto, auto, auto out) { return open_ipc(device, out); });
  offer("zexMemOpenIpcHandles", [](ze_context_handle_t, ze_device_handle_t device, std::uint32_t, void*, std::uint32_t,
                                   void** out) { return open_ipc(device, out); });
  OFFER(zeMemCloseIpcHandle, [](auto, auto address) { return release(address); });
  offer("zesimPeak", [](ze_device_handle_t device, std::size_t* bytes) {
    return answer<std::size_t>(bytes, state_of<Device>(device).memory.peak);
  });
  offer("zeMemPutIpcHandle", [](ze_context_handle_t, ze_ipc_mem_handle_t) { return kOk; });
}

}  // namespace zesim
