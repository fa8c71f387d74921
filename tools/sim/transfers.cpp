#include "transfers.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "blocks.hpp"
#include "lists.hpp"

namespace zesim {
namespace {

char* row_of(const Box& box, std::size_t y, std::size_t z) {
  return box.base + box.region.originX + (box.region.originY + y) * box.pitch +
         (box.region.originZ + z) * box.slice_pitch;
}

ze_result_t copy(ze_command_list_handle_t list, void* to, const void* from, std::size_t size,
                 const Ordering& ordering) {
  if (to == nullptr || from == nullptr) return kBadPointer;
  return append_work(list, ordering, [=] { std::memmove(to, from, usable_bytes(to, usable_bytes(from, size))); });
}

ze_result_t fill(ze_command_list_handle_t list, void* to, const void* pattern, std::size_t pattern_size,
                 std::size_t size, const Ordering& ordering) {
  if (to == nullptr || pattern == nullptr || pattern_size == 0) return kBadPointer;
  return append_work(list, ordering, [to, size, bytes = std::string(static_cast<const char*>(pattern), pattern_size)] {
    fill_bytes(to, bytes, size);
  });
}

}  // namespace

void copy_box(const Box& to, const Box& from) {
  for (std::size_t z = 0; z < std::max(from.region.depth, 1U); ++z) {
    for (std::size_t y = 0; y < from.region.height; ++y) {
      const auto fits = [&](const Box& box) {
        const std::size_t end = static_cast<std::size_t>(row_of(box, y, z) - box.base) + from.region.width;
        return usable_bytes(box.base, end) == end;
      };
      if (fits(to) && fits(from)) std::memmove(row_of(to, y, z), row_of(from, y, z), from.region.width);
    }
  }
}

void fill_bytes(void* to, std::string_view pattern, std::size_t size) {
  auto* bytes = static_cast<char*>(to);
  size = usable_bytes(to, size);
  for (std::size_t done = pattern.copy(bytes, size); done < size; done *= 2) {
    std::memcpy(bytes + done, bytes, std::min(done, size - done));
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
          return append_work(list, {ordering...}, [=] { copy_box(target, source); });
        });
  OFFER(zeCommandListAppendMemoryPrefetch, succeed);
  OFFER(zeCommandListAppendMemAdvise, succeed);
}

}  // namespace zesim
