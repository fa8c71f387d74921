// Built twice, with the same code at the same places, and frames of different sizes.
#include <array>

extern "C" void call_back(void (*function)(void*), void* argument) {
  std::array<char, FRAME_BYTES> local;
  function(argument);
  asm volatile("" : : "r"(&local) : "memory");
}
