// What the environment asks of the simulator. `zeleak run` sets these variables from its options.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "simulator/core/immortal.hpp"

namespace zesim {

inline constexpr std::uint64_t kUsualMemoryBytes = std::uint64_t{16} << 30;

struct Settings {
  static std::string text_of(const char* variable) {
    const char* text = std::getenv(variable);
    return text == nullptr ? "" : text;
  }
  static std::uint64_t number_from(const char* variable, std::uint64_t usual = 0) {
    const std::uint64_t number = std::strtoull(text_of(variable).c_str(), nullptr, 10);
    return number == 0 ? usual : number;
  }

  std::uint64_t devices = std::min<std::uint64_t>(number_from("ZELEAK_SIMULATE_DEVICES", 1), 8);
  std::uint64_t memory_bytes = number_from("ZESIM_MEMORY", kUsualMemoryBytes);  // of each device
  bool executes_kernels = number_from("ZESIM_KERNELS") != 0;
  bool checks_accesses = number_from("ZESIM_CHECK_ACCESSES") != 0;
  bool checks_uninitialized = checks_accesses && number_from("ZESIM_CHECK_UNINITIALIZED") != 0;
  bool checks_waits = checks_accesses && number_from("ZESIM_IGNORE_ORDER") == 0;  // that is for the benchmark
  std::string cache = text_of("ZESIM_CACHE");
};

inline const Settings& settings() { return immortal<Settings>(); }

}  // namespace zesim
