// A small caching allocator that reports to the real libc10.so as PyTorch's XPU allocator does. It keeps its queues and
// its segments to the end.
#include <cstdint>
#include <map>
#include <sycl/sycl.hpp>

namespace c10 {

struct Device {
  std::int8_t type;
  std::int8_t index;
};

// NOLINTNEXTLINE(readability-identifier-naming): PyTorch's name
void reportMemoryUsageToProfiler(void* block, std::int64_t size, std::size_t allocated, std::size_t reserved,
                                 Device device);
// NOLINTNEXTLINE(readability-identifier-naming): as above
void reportOutOfMemoryToProfiler(std::int64_t size, std::size_t allocated, std::size_t reserved, Device device);

}  // namespace c10

namespace {

namespace experimental = sycl::ext::oneapi::experimental;
constexpr c10::Device kXpu{12, 0};
constexpr std::size_t kBlock = std::size_t{1} << 20;
constexpr std::size_t kSegment = 2 * kBlock;

struct Allocator {
  std::vector<sycl::queue> queues = std::vector<sycl::queue>(32);
  std::vector<char*> idle;
  std::vector<experimental::physical_mem> mapped;
  std::uintptr_t range = 0;

  char* new_segment(bool is_mapped) {
    if (!is_mapped) return sycl::malloc_device<char>(kSegment, queues[0]);
    if (range == 0) range = experimental::reserve_virtual_mem(0, 64 * kSegment, queues[0].get_context());
    const std::uintptr_t start = range + mapped.size() * kSegment;
    return static_cast<char*>(
        mapped.emplace_back(queues[0], kSegment).map(start, kSegment, experimental::address_access_mode::read_write));
  }
};

Allocator& allocator() {
  static auto* const kept = new Allocator;
  return *kept;
}

}  // namespace

extern "C" void* allocate(bool is_mapped) {
  std::vector<char*>& idle = allocator().idle;
  if (idle.empty()) {
    char* segment = allocator().new_segment(is_mapped);
    if (segment == nullptr) segment = allocator().new_segment(is_mapped);
    if (segment == nullptr) {
      c10::reportOutOfMemoryToProfiler(kBlock, 0, 0, kXpu);
      return nullptr;
    }
    idle = {segment + kBlock, segment};
  }
  char* block = idle.back();
  c10::reportMemoryUsageToProfiler(block, kBlock, 0, 0, kXpu);
  idle.pop_back();
  return block;
}

extern "C" void release(char* block) {
  c10::reportMemoryUsageToProfiler(block, -static_cast<std::int64_t>(kBlock), 0, 0, kXpu);
  allocator().idle.push_back(block);
}
