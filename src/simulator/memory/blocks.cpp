#include "simulator/memory/blocks.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>

#include "simulator/memory/pages.hpp"
#include "simulator/memory/ranges.hpp"

namespace zesim {
namespace {

// Linux allows a process 65,530 mappings. Blocks beyond these come from malloc, and stay readable when they are freed.
constexpr std::size_t kMostMapped = 8192;
// So many freed blocks keep their addresses, or the next mmap would take them.
constexpr std::size_t kMostFreed = 64;
constexpr std::size_t kMostFreedBytes = std::size_t{1} << 30;

struct Block {
  std::size_t size;
  bool is_freed = false;
};

struct Blocks {
  std::map<char*, Block, std::less<>> mapped;
  std::deque<char*> freed;  // the latest first
  std::size_t freed_bytes = 0;
};

char* map_aligned(std::size_t size, std::size_t alignment) {
  const std::size_t slack = alignment > kHostPageBytes ? alignment : 0;
  void* mapped =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  char* start = static_cast<char*>(mapped);
  if (slack == 0) return start;
  const std::size_t before = (alignment - reinterpret_cast<std::uintptr_t>(start) % alignment) % alignment;
  if (before != 0) munmap(start, before);
  munmap(start + before + round_up(size, kHostPageBytes), slack - before);
  return start + before;
}

}  // namespace

char* take_block(std::size_t size, std::size_t alignment) {
  auto& blocks = immortal<Blocks>();
  const auto spare = std::ranges::find_if(blocks.freed, [&](char* block) {
    return blocks.mapped.at(block).size == size && reinterpret_cast<std::uintptr_t>(block) % alignment == 0;
  });
  if (spare != blocks.freed.end() && mprotect(*spare, size, PROT_READ | PROT_WRITE) == 0) {
    char* block = *spare;
    blocks.mapped.at(block).is_freed = false;
    blocks.freed_bytes -= size;
    blocks.freed.erase(spare);
    return block;
  }
  if (blocks.mapped.size() >= kMostMapped) {
    void* block = nullptr;
    return posix_memalign(&block, alignment, size) == 0 ? static_cast<char*>(block) : nullptr;
  }
  char* block = map_aligned(size, alignment);
  if (block != nullptr) blocks.mapped[block] = {size};
  return block;
}

void give_back_block(char* block, std::size_t size) {
  auto& blocks = immortal<Blocks>();
  const auto found = blocks.mapped.find(block);
  if (found == blocks.mapped.end()) return std::free(block);
  // A new mapping in its place also gives its pages back.
  static_cast<void>(mmap(block, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
  found->second.is_freed = true;
  blocks.freed.push_front(block);
  blocks.freed_bytes += size;
  while (blocks.freed.size() > kMostFreed || (blocks.freed.size() > 1 && blocks.freed_bytes > kMostFreedBytes)) {
    const auto oldest = blocks.mapped.extract(blocks.freed.back());
    munmap(oldest.key(), oldest.mapped().size);
    blocks.freed_bytes -= oldest.mapped().size;
    blocks.freed.pop_back();
  }
}

std::size_t usable_bytes(const void* address, std::size_t size) {
  const auto* start = static_cast<const char*>(address);
  auto& space = immortal<AddressSpace>();
  if (const auto live = containing(space.allocations, start); live != space.allocations.end()) {
    return std::min(size, static_cast<std::size_t>(live->first + live->second.size - start));
  }
  if (containing(space.reservations, start) != space.reservations.end()) {
    const char* end = start;
    for (auto mapping = containing(space.mappings, end); mapping != space.mappings.end();
         mapping = containing(space.mappings, end)) {
      end = mapping->first + mapping->second.size;
    }
    return std::min(size, static_cast<std::size_t>(end - start));
  }
  const auto& mapped = immortal<Blocks>().mapped;
  const auto after = mapped.upper_bound(start);
  if (after == mapped.begin()) return size;
  const auto& [block, state] = *std::prev(after);
  return state.is_freed && start < block + state.size ? 0 : size;
}

}  // namespace zesim
