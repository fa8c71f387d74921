// The host memory behind allocations, where accesses are not checked. It needs the lock.
//
// As with the GPU driver, a freed block cannot be read, and is the next one handed out for its size.
#pragma once

#include <cstddef>

namespace zesim {

// Null if there is no memory.
char* take_block(std::size_t size, std::size_t alignment);
void give_back_block(char* block, std::size_t size);

// How many of these bytes a command may touch: none of a freed block, and none past the end of a live one. A GPU would
// fault or corrupt memory, but the program should get as far as its report.
std::size_t usable_bytes(const void* address, std::size_t size);

}  // namespace zesim
