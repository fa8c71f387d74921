// A leak is blamed on the line that made the object.
#include "device.hpp"

void* make_weights(const Device& device) {
  void* weights = nullptr;
  zeMemAllocDevice(device.context, &kDeviceMemory, 64 << 20, 0, device.handle, &weights);
  return weights;
}

int main() {
  const Device device;
  void* first = make_weights(device);
  make_weights(device);  // never freed
  zeMemFree(device.context, first);
}
