// The addresses of allocations where accesses are checked. It needs the lock.
//
// Each allocation has a margin on both sides, and no address is used again until the arena wraps. So a stray or a stale
// pointer still shows which allocation it came from.
//
// Device memory is hidden: its addresses are never mapped, and its bytes lie a constant shift away, where copies and
// rewritten kernels find them. The host's access therefore faults at any time and on any thread, and a launch changes
// no page table.
#pragma once

#include <map>
#include <optional>

#include "simulator/memory/extents.hpp"

namespace zesim {

class Arena {
 public:
  enum class Visibility : std::uint8_t { visible, hidden };
  // Throws std::bad_alloc.
  Arena(std::size_t size, Visibility visibility);

  [[nodiscard]] bool contains(std::uintptr_t address) const { return base_ <= address && address < end_; }
  // It holds the pattern. Nothing if there is no room.
  std::optional<Extent> take(std::size_t size, std::size_t alignment);
  // False if the allocation is not of this arena.
  bool give_back(std::uintptr_t begin);
  // Moves every allocation to its own address, for good. No kernel may be running.
  void reveal();

 private:
  // An allocation with its margins.
  struct Slot {
    std::uintptr_t end = 0;
    std::uintptr_t begin = 0;  // of the allocation
    std::size_t pages = 0;     // its size, rounded up
    std::size_t pieces = 0;    // of the pattern's file
  };

  std::uintptr_t base_;
  std::uintptr_t end_;
  std::uintptr_t shift_;
  std::uintptr_t next_;
  std::map<std::uintptr_t, Slot> slots_;  // by their starts
  std::size_t pieces_ = 0;
};

}  // namespace zesim
