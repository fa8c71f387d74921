// Programs with an allocator of their own.
#include <zeleak/zeleak.h>

#include <csignal>
#include <string_view>
#include <thread>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

constexpr std::size_t kBlock = 1024;
constexpr std::size_t kSegment = 8 * kBlock;

// Never gives a segment back.
class Cache {
 public:
  [[gnu::noinline]] void* allocate() {
    if (idle_.empty()) {
      auto* segment = static_cast<char*>(gpu_.memory(kSegment));
      for (std::size_t at = kSegment; at != 0; at -= kBlock) idle_.push_back(segment + at - kBlock);
    }
    void* block = idle_.back();
    idle_.pop_back();
    zeleak_pool_alloc("cache", block, kBlock);
    return block;
  }

  void free(void* block) {
    zeleak_pool_free(std::string("cache").c_str(), block);  // the text names the pool, not its address
    idle_.push_back(block);
  }

 private:
  Gpu gpu_;
  std::vector<void*> idle_;
};

[[gnu::noinline]] void keeps_a_block(Cache& cache, std::vector<void*>& kept) {
  kept.push_back(cache.allocate());  // @kept_block
}

[[gnu::noinline]] void* my_alloc(const Gpu& gpu) {
  void* memory = gpu.memory(kBlock);
  asm volatile("");
  return memory;
}

[[gnu::noinline]] void first_caller(const Gpu& gpu) { require(my_alloc(gpu) != nullptr); }
[[gnu::noinline]] void second_caller(const Gpu& gpu) { require(my_alloc(gpu) != nullptr); }  // @second_caller

}  // namespace

// forget|tidy|pause|kill. torch-xpu-ops#2084: it is the passing blocks that make the cache take each segment.
SCENARIO(caching_pool) {
  const std::string_view end = argument(0);
  Cache cache;
  std::vector<void*> kept;
  for (int step = 0; step < 20; ++step) {
    void* passing[] = {cache.allocate(), cache.allocate()};
    for (void* block : passing) cache.free(block);
    keeps_a_block(cache, kept);
  }
  if (end == "pause") pause_at("ok");
  if (end == "kill") raise(SIGKILL);
  if (end == "forget") return;
  for (void* block : kept) cache.free(block);
}

// forget|tidy. Of two mappings in one range, only the second has blocks.
SCENARIO(mapped_pool) {
  constexpr std::size_t kPage = std::size_t{2} << 20;
  const Gpu gpu;
  void* range = nullptr;
  ok(zeVirtualMemReserve(gpu.context, nullptr, 4 * kPage, &range));
  for (std::size_t at : {std::size_t{0}, kPage}) {
    ze_physical_mem_desc_t description{ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, nullptr, 0, kPage};
    ze_physical_mem_handle_t physical = nullptr;
    ok(zePhysicalMemCreate(gpu.context, gpu.device(), &description, &physical));
    ok(zeVirtualMemMap(gpu.context, static_cast<char*>(range) + at, kPage, physical, 0,
                       ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
  }
  zeleak_pool_alloc("mapped", static_cast<char*>(range) + kPage, kBlock);
  if (argument(0) == std::string_view("tidy")) zeleak_pool_reset("mapped");
}

// forget|tidy. An arena that is one block of a cache.
SCENARIO(nested_pools) {
  Cache cache;
  auto* arena = static_cast<char*>(cache.allocate());
  for (std::size_t at = 0; at < 64; at += 16) zeleak_pool_alloc("arena", arena + at, 16);
  if (argument(0) == std::string_view("tidy")) zeleak_pool_reset("arena");
}

SCENARIO(bad_pool_calls) {
  const Gpu gpu;
  auto* memory = static_cast<char*>(gpu.memory(kSegment));
  zeleak_pool_alloc("pool", nullptr, 8);
  zeleak_pool_alloc(nullptr, memory + 4096, 8);
  zeleak_pool_free(nullptr, memory + 4096);
  zeleak_pool_alloc("pool", memory, 64);       // @overlapped
  zeleak_pool_alloc("pool", memory + 32, 64);  // @overlapping
  zeleak_pool_free("pool", memory + 1000);
  zeleak_pool_free("other", memory);
  if (argument(0) == std::string_view("tidy")) zeleak_pool_reset("pool");
}

SCENARIO(block_freed_twice) {
  Cache cache;
  void* block = cache.allocate();
  zeleak_pool_free("cache", block);  // @block_freed
  zeleak_pool_free("cache", block);  // @block_freed_again
}

// THREADS BLOCKS: each thread frees all but one of its blocks.
SCENARIO(busy_pool) {
  const Gpu gpu;
  auto* memory = static_cast<char*>(gpu.memory(number(0) * number(1) * 8));
  std::vector<std::jthread> threads;
  for (std::size_t t = 0; t < number(0); ++t) {
    threads.emplace_back([own = memory + t * number(1) * 8] {
      for (std::size_t i = 0; i < number(1); ++i) zeleak_pool_alloc("busy", own + 8 * i, 8);
      for (std::size_t i = 1; i < number(1); ++i) zeleak_pool_free("busy", own + 8 * i);
    });
  }
}

SCENARIO(pool_steps) {
  Cache cache;
  const zeleak_mark_t mark = zeleak_mark();
  void* block = cache.allocate();
  std::printf("%zu %zu\n", zeleak_live_since(mark), zeleak_report_since(mark));
  cache.free(block);
  std::printf("%zu %zu\n", zeleak_live_since(mark), zeleak_report_since(mark));
}

SCENARIO(ignored_since) {
  const Gpu gpu;
  gpu.memory(1);
  const zeleak_mark_t mark = zeleak_mark();
  std::jthread([&] { gpu.memory(2); }).join();
  gpu.memory(4);
  zeleak_ignore_since(mark);
  gpu.memory(8);
}

// first|second
SCENARIO(through_an_allocator) {
  const Gpu gpu;
  argument(0) == std::string_view("first") ? first_caller(gpu) : second_caller(gpu);
}

// forget|tidy|classes. Each frame has an arena of its own. With `classes` each is twice the last, and is kept for
// reuse.
SCENARIO(arena_for_each_frame) {
  const std::string_view end = argument(0);
  const Gpu gpu;
  for (int frame = 0; frame < 20; ++frame) {
    void* arena = gpu.memory(end == "classes" ? std::size_t{16} << frame : std::size_t{1} << 20);  // @arena
    zeleak_pool_alloc("frame", arena, 16);
    zeleak_pool_reset("frame");
    if (end == "tidy") zeMemFree(gpu.context, arena);
  }
}
