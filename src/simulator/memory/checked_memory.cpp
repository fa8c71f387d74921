#include "simulator/memory/checked_memory.hpp"

#include <cstring>

#include "simulator/core/settings.hpp"

namespace zesim {
namespace {

// Enough that a million small allocations pass before an address comes back.
std::size_t arena_bytes() {
  constexpr std::size_t kSmallest = std::size_t{256} << 30;
  constexpr std::size_t kLargest = std::size_t{16} << 40;
  return std::min(round_up(4 * settings().memory_bytes * settings().devices, kSmallest), kLargest);
}

}  // namespace

CheckedMemory::CheckedMemory()
    : host_(arena_bytes(), Arena::Visibility::visible), device_(arena_bytes(), Arena::Visibility::hidden) {}

char* CheckedMemory::allocate(std::size_t size, std::size_t alignment, ze_memory_type_t type) {
  close();
  const bool is_device = type == ZE_MEMORY_TYPE_DEVICE;
  const bool is_followed = is_device && settings().checks_uninitialized && !is_revealed_;
  auto written = is_followed ? std::make_unique<WrittenBytes>(size) : nullptr;
  const auto extent = (is_device ? device_ : host_).take(size, alignment);
  if (!extent) return nullptr;
  extents.add(*extent, std::move(written));
  return bytes_at(extent->begin);
}

void CheckedMemory::free(const char* block) {
  close();
  extents.mark_freed(address_of(block));
  if (!device_.give_back(address_of(block))) host_.give_back(address_of(block));
}

char* CheckedMemory::reserve(std::size_t size) try {
  if (size == 0 || size > INTPTR_MAX / 2) return nullptr;
  size = round_up(size, kHostPageBytes);
  return bytes_at(reservations_.emplace(reserve_pages(2 * size, PROT_NONE), size).first->first);
} catch (const std::bad_alloc&) {
  return nullptr;
}

void CheckedMemory::unreserve(const char* base, std::size_t size) {
  close();
  extents.forget(address_of(base), address_of(base) + size);
  munmap(const_cast<char*>(base), 2 * reservations_.extract(address_of(base)).mapped());
}

void CheckedMemory::publish_run_around(std::uintptr_t address) {
  const auto joins = [&](auto first) {
    const auto second = std::next(first);
    return second != mappings_.end() && first->first + first->second.size == second->first &&
           first->second.shift == second->second.shift;
  };
  auto first = mappings_.upper_bound(address);
  if (first == mappings_.begin()) return;
  auto last = --first;
  if (address >= first->first + first->second.size) return;
  while (first != mappings_.begin() && joins(std::prev(first))) --first;
  while (joins(last)) ++last;
  extents.add(
      {first->first, last->first + last->second.size - first->first, first->second.shift, Extent::Kind::mapping});
}

bool CheckedMemory::map(const char* address, std::size_t size, char* pages, ze_memory_type_t type) {
  close();
  const std::uintptr_t begin = address_of(address);
  const bool is_hidden = type == ZE_MEMORY_TYPE_DEVICE && !is_revealed_;
  const std::uintptr_t shift = is_hidden ? std::prev(reservations_.upper_bound(begin))->second : 0;
  if (!map_again(address_of(pages), size, begin + shift)) return false;
  mappings_[begin] = {size, shift};
  publish_run_around(begin);
  return true;
}

void CheckedMemory::unmap(const char* address, std::size_t size) {
  close();
  const std::uintptr_t begin = address_of(address);
  const std::uintptr_t shift = mappings_.extract(begin).mapped().shift;
  publish_run_around(begin - 1);
  publish_run_around(begin + size);
  extents.add({begin, size, shift, Extent::Kind::mapping});
  extents.mark_freed(begin);
  replace_pages(begin + shift, size, PROT_NONE);
}

void CheckedMemory::reveal() {
  if (std::exchange(is_revealed_, true)) return;
  close();
  device_.reveal();
  for (auto& [begin, mapping] : mappings_) {
    if (mapping.shift != 0) map_again(begin + std::exchange(mapping.shift, 0), mapping.size, begin);
  }
  extents.drop_shifts_and_written_bytes();
}

void CheckedMemory::open(std::uintptr_t address, const Extent& extent) {
  constexpr std::size_t kMostOpened = 1024;
  const std::uintptr_t from = std::max(round_down(address, kMarginBytes), extent.outer_begin());
  const std::size_t size = std::min(round_down(address, kMarginBytes) + kMarginBytes, extent.outer_end()) - from;
  const std::lock_guard lock(opened_mutex_);
  if (opened_.size() == kMostOpened) {
    for (const auto& [start, bytes] : std::exchange(opened_, {})) replace_pages(start, bytes, PROT_NONE);
  }
  replace_pages(from, size, kReadWrite);
  opened_.emplace_back(from, size);
  if (!extent.is_freed) std::memcpy(bytes_at(from), bytes_at(from + extent.shift), size);
}

void CheckedMemory::close() {
  const std::lock_guard lock(opened_mutex_);
  for (const auto& [start, size] : std::exchange(opened_, {})) replace_pages(start, size, PROT_NONE);
}

}  // namespace zesim
