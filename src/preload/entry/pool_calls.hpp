// How the blocks of pools come in: from the functions of zeleak.h, and from PyTorch's allocators.
#pragma once

#include <cstdint>

namespace zeleak::preload {

// With the words of a call of c10::reportMemoryUsageToProfiler.
void record_tensor(const std::uint64_t* words) noexcept;

}  // namespace zeleak::preload
