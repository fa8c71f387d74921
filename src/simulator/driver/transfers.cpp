#include "simulator/driver/transfers.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "simulator/driver/lists.hpp"

namespace zesim {
namespace {

// From the box's base.
std::size_t offset_of_row(const Box& box, std::size_t y, std::size_t z) {
  return box.region.originX + (box.region.originY + y) * box.pitch + (box.region.originZ + z) * box.slice_pitch;
}

ze_result_t copy(ze_command_list_handle_t list, void* to, const void* from, std::size_t size,
                 const Ordering& ordering) {
  if (to == nullptr || from == nullptr) return kBadPointer;
  return append_work(list, ordering, [=, transfer = Transfer(channel::By::copy)] {
    const Reach source = transfer.source(from, size);
    transfer.copy(transfer.destination(to, source.size), source, size);
  });
}

ze_result_t fill(ze_command_list_handle_t list, void* to, const void* pattern, std::size_t pattern_size,
                 std::size_t size, const Ordering& ordering) {
  if (to == nullptr || pattern == nullptr || pattern_size == 0) return kBadPointer;
  const std::string bytes(static_cast<const char*>(pattern), pattern_size);
  return append_work(list, ordering, [=, transfer = Transfer(channel::By::fill)] { transfer.fill(to, bytes, size); });
}

}  // namespace

void copy_box(const Transfer& transfer, const Box& to, const Box& from) {
  const std::size_t width = from.region.width;
  const std::size_t height = from.region.height;
  const std::size_t depth = std::max(from.region.depth, 1U);
  if (width == 0 || height == 0) return;
  const auto bytes_of = [&](const Box& box) { return offset_of_row(box, height - 1, depth - 1) + width; };
  const Reach source = transfer.source(from.base, bytes_of(from));
  const Reach target = transfer.destination(to.base, bytes_of(to));
  for (std::size_t z = 0; z < depth; ++z) {
    for (std::size_t y = 0; y < height; ++y) {
      transfer.copy(target.from(offset_of_row(to, y, z)), source.from(offset_of_row(from, y, z)), width);
    }
  }
}

void offer_transfers() {
  OFFER(zeCommandListAppendMemoryCopy, [](auto list, auto* to, auto* from, auto size, auto... ordering) {
    return copy(list, to, from, size, {ordering...});
  });
  OFFER(zeCommandListAppendMemoryCopyFromContext,
        [](auto list, auto* to, auto, auto* from, auto size, auto... ordering) {
          return copy(list, to, from, size, {ordering...});
        });
  offer("zeCommandListAppendMemoryCopyWithParameters",
        [](ze_command_list_handle_t list, void* to, const void* from, std::size_t size, const void*,
           ze_event_handle_t signal, std::uint32_t count, ze_event_handle_t* waits) {
          return copy(list, to, from, size, {signal, count, waits});
        });
  OFFER(zeCommandListAppendMemoryFill,
        [](auto list, auto* to, auto* pattern, auto pattern_size, auto size, auto... ordering) {
          return fill(list, to, pattern, pattern_size, size, {ordering...});
        });
  offer("zeCommandListAppendMemoryFillWithParameters",
        [](ze_command_list_handle_t list, void* to, const void* pattern, std::size_t pattern_size, std::size_t size,
           const void*, ze_event_handle_t signal, std::uint32_t count, ze_event_handle_t* waits) {
          return fill(list, to, pattern, pattern_size, size, {signal, count, waits});
        });
  OFFER(zeCommandListAppendMemoryCopyRegion,
        [](auto list, void* to, auto* to_region, auto to_pitch, auto to_slice, const void* from, auto* from_region,
           auto from_pitch, auto from_slice, auto... ordering) {
          if (to == nullptr || from == nullptr || to_region == nullptr || from_region == nullptr) return kBadPointer;
          const Box target{static_cast<char*>(to), *to_region, to_pitch, to_slice};
          const Box source{static_cast<char*>(const_cast<void*>(from)), *from_region, from_pitch, from_slice};
          return append_work(list, {ordering...},
                             [=, transfer = Transfer(channel::By::copy)] { copy_box(transfer, target, source); });
        });
  OFFER(zeCommandListAppendMemoryPrefetch, succeed);
  OFFER(zeCommandListAppendMemAdvise, succeed);
}

}  // namespace zesim
