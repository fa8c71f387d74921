// How the blocks of pools come in: from the functions of zeleak.h, and from PyTorch's allocators.
#pragma once

#include <cstdint>

#include "api/row.hpp"

namespace zeleak::preload {

// For a row of the role `report_tensor`.
void record_tensor(const Function& row, const std::uint64_t* words) noexcept;

}  // namespace zeleak::preload
