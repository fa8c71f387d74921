// The memory of the simulated machine where accesses are checked. Only `extents` may be used without the lock.
#pragma once

#include <level_zero/ze_api.h>

#include "simulator/core/immortal.hpp"
#include "simulator/memory/arena.hpp"

namespace zesim {

class CheckedMemory {
 public:
  // Throws std::bad_alloc if the process may not have so much address space.
  CheckedMemory();

  // Null if there is no room.
  char* allocate(std::size_t size, std::size_t alignment, ze_memory_type_t type);
  void free(const char* block);

  // Whether it is among the addresses of shared and host memory. It needs no lock.
  [[nodiscard]] bool is_for_host(std::uintptr_t address) const { return host_.contains(address); }

  // Virtual memory. The pages are shared ones, which stay where they are as well. `reserve` gives null if it fails.
  char* reserve(std::size_t size);
  void unreserve(const char* base, std::size_t size);
  bool map(const char* address, std::size_t size, char* pages, ze_memory_type_t type);
  void unmap(const char* address, std::size_t size);

  // Lets unchecked kernels, and so the host too, reach device memory from now on. No kernel may be running.
  void reveal();

  // After the host has touched what it must not, gives it a copy of the bytes around that address, so that it can go
  // on. Every function above takes those copies away again, as `close` does. It may be called without the lock.
  void open(std::uintptr_t address, const Extent& extent);
  void close();

  Extents extents;

 private:
  struct Mapping {
    std::size_t size = 0;
    std::uintptr_t shift = 0;
  };
  void publish_run_around(std::uintptr_t address);

  Arena host_;
  Arena device_;
  bool is_revealed_ = false;
  // Each is followed by as much again, for the bytes of what is hidden.
  std::map<std::uintptr_t, std::size_t> reservations_;
  std::map<std::uintptr_t, Mapping> mappings_;
  std::mutex opened_mutex_;
  std::vector<std::pair<std::uintptr_t, std::size_t>> opened_;
};

inline CheckedMemory& checked_memory() { return immortal<CheckedMemory>(); }

}  // namespace zesim
