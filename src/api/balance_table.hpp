// The table that UR_L0_LEAKS_DEBUG=1 prints. FileCheck lines depend on every byte of it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "api/catalogue.hpp"

namespace zeleak {

using PerFunction = std::array<std::uint64_t, kLifetimeFunctionCount>;
using PerKind = std::array<std::uint64_t, kKindCount>;

struct Balance {
  PerFunction calls{};  // successful ones
  PerFunction logs{};   // build logs handed out, which failed calls do too
  PerKind leaked{};
};

std::string balance_table(const Balance& balance);

// SYCL's test suite fails on the word LEAK anywhere in the output, so only the table may print it, and only for a leak.
std::string without_upper_case_leak(std::string text);

}  // namespace zeleak
