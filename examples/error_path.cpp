// Clean when every call succeeds. `zeleak sweep` finds what it drops when the second allocation fails.
#include "device.hpp"

bool multiply(const Device& device) {
  void* input = nullptr;
  void* output = nullptr;
  if (zeMemAllocDevice(device.context, &kDeviceMemory, 1 << 20, 0, device.handle, &input) != ZE_RESULT_SUCCESS) {
    return false;
  }
  if (zeMemAllocDevice(device.context, &kDeviceMemory, 1 << 20, 0, device.handle, &output) != ZE_RESULT_SUCCESS) {
    return false;  // forgets `input`
  }
  zeMemFree(device.context, output);
  zeMemFree(device.context, input);
  return true;
}

int main() {
  const Device device;
  return multiply(device) ? 0 : 1;
}
