// Address space, by the page.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

namespace zesim {

inline constexpr std::size_t kHostPageBytes = 4096;

constexpr std::uintptr_t round_down(std::uintptr_t value, std::size_t unit) { return value / unit * unit; }
constexpr std::uintptr_t round_up(std::uintptr_t value, std::size_t unit) { return round_down(value + unit - 1, unit); }

inline char* bytes_at(std::uintptr_t address) { return reinterpret_cast<char*>(address); }
inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

inline constexpr int kReadWrite = PROT_READ | PROT_WRITE;

// Zeros that take no memory until they are written. Throws std::bad_alloc.
inline std::uintptr_t reserve_pages(std::size_t size, int protection, std::uintptr_t hint = 0) {
  void* start = mmap(bytes_at(hint), size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, size, MADV_DONTDUMP);
  return address_of(start);
}

// The same, in the place of pages that are ours. That also gives the old ones back.
inline bool replace_pages(std::uintptr_t start, std::size_t size, int protection) {
  return mmap(bytes_at(start), size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) !=
         MAP_FAILED;
}

// With an old size of 0, shared pages stay where they are as well.
inline bool map_again(std::uintptr_t pages, std::size_t size, std::uintptr_t place) {
  return mremap(bytes_at(pages), 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes_at(place)) != MAP_FAILED;
}

// msync does nothing to these pages, but fails if one of them is not mapped.
inline bool is_mapped(std::uintptr_t address, std::size_t size) {
  const std::uintptr_t start = round_down(address, kHostPageBytes);
  return size < INTPTR_MAX && address < INTPTR_MAX && msync(bytes_at(start), address - start + size, MS_ASYNC) == 0;
}

}  // namespace zesim
