#pragma once

#include <cstdint>

namespace zeleak::os {

// Multiplying by it spreads addresses over the high bits of the product (Fibonacci hashing).
inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

}  // namespace zeleak::os
