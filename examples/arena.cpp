// An allocator that tells zeleak of its blocks. It keeps its memory to the end, which is no leak.
#include <zeleak/zeleak.h>

#include "device.hpp"

class Arena {
 public:
  explicit Arena(const Device& gpu) { zeMemAllocDevice(gpu.context, &kDeviceMemory, 1 << 20, 0, gpu.handle, &free_); }

  void* take(std::size_t bytes) {
    void* block = free_;
    free_ = static_cast<char*>(free_) + bytes;
    zeleak_pool_alloc("scratch", block, bytes);
    return block;
  }

  static void give_back(void* block) { zeleak_pool_free("scratch", block); }

 private:
  void* free_ = nullptr;
};

int main() {
  const Device device;
  Arena arena(device);
  Arena::give_back(arena.take(256));
  arena.take(4096);
}
