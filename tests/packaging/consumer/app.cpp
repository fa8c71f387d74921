// Frees its memory only if its arguments arrive whole.
#include <zeleak/zeleak.h>

#include <string>

#include "../../../examples/device.hpp"

int main(int count, char** words) {
  const Device device;
  void* memory = nullptr;
  zeMemAllocDevice(device.context, &kDeviceMemory, 64, 0, device.handle, &memory);
  if (count == 3 && std::string(words[1]).empty() && std::string(words[2]) == "a;b c") {
    zeMemFree(device.context, memory);
  }
  return zeleak_active() != 0 ? 0 : 1;
}
