// Moving bytes, as copies, fills and images do.
#pragma once

#include <level_zero/ze_api.h>

#include <cstddef>

#include "simulator/checks/transfer.hpp"

namespace zesim {

// A region of memory whose rows and slices lie so many bytes apart. Its width and first origin are in bytes.
struct Box {
  char* base;
  ze_copy_region_t region;
  std::size_t pitch;
  std::size_t slice_pitch;
};

void copy_box(const Transfer& transfer, const Box& to, const Box& from);

}  // namespace zesim
