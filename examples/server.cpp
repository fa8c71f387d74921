// Keeps memory for every request and frees it all on the way out, so only a look at the running program shows the bug.
// It serves for as many seconds as its argument says.
#include <chrono>
#include <thread>
#include <vector>

#include "device.hpp"

void* allocate(const Device& device, std::size_t bytes) {
  void* memory = nullptr;
  zeMemAllocDevice(device.context, &kDeviceMemory, bytes, 0, device.handle, &memory);
  return memory;
}

void serve_request(const Device& device, std::vector<void*>& cache) {
  void* scratch = allocate(device, 1 << 20);
  cache.push_back(allocate(device, 256 << 10));  // nothing is ever evicted
  zeMemFree(device.context, scratch);
}

int main(int count, char** words) {
  using std::chrono::milliseconds, std::chrono::seconds, std::chrono::steady_clock;
  const Device device;
  void* model = allocate(device, 32 << 20);
  std::vector<void*> cache;
  const auto end = steady_clock::now() + seconds(count > 1 ? std::strtol(words[1], nullptr, 10) : 4);
  while (steady_clock::now() < end) {
    serve_request(device, cache);
    std::this_thread::sleep_for(milliseconds(10));
  }
  for (void* entry : cache) zeMemFree(device.context, entry);
  zeMemFree(device.context, model);
}
