// The values of ze_result_t that zeleak acts on. Some are newer than the oldest headers that it builds with.
#pragma once

#include <cstdint>

#include "arch/x86_64/calling_convention.hpp"

namespace zeleak {

enum class Result : std::uint32_t {
  success = 0,
  out_of_host_memory = 0x70000002,
  out_of_device_memory = 0x70000003,
  module_build_failure = 0x70000004,
  module_link_failure = 0x70000005,
  uninitialized = 0x78000001,
  unsupported_feature = 0x78000003,
  handle_object_in_use = 0x78000006,
  graph_unjoined_forks = 0x78000029,
};

constexpr bool is_lack_of_memory(Result result) {
  return result == Result::out_of_device_memory || result == Result::out_of_host_memory;
}

// The same of ur_result_t.
enum class SyclResult : std::uint32_t { success = 0, out_of_host_memory = 38, out_of_device_memory = 39 };

constexpr Result result_in(std::uint64_t returned) { return static_cast<Result>(arch::low_half(returned)); }

}  // namespace zeleak
