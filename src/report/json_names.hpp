// Spellings that the JSON writer and reader share.
#pragma once

#include <array>
#include <string_view>

namespace zeleak {

// In the order of Language, channel::By and channel::Problem.
inline constexpr std::array<std::string_view, 3> kLanguageNames = {"", "python", "kernel"};
inline constexpr std::array<std::string_view, 4> kByNames = {"kernel", "copy", "fill", "host"};
inline constexpr std::array<std::string_view, 11> kProblemNames = {
    "out-of-bounds", "out-of-local-bounds", "freed",        "uninitialized", "device-memory", "unordered",
    "changed",       "freed-under-it",      "null-pointer", "host-memory",   "unmapped"};

// In the order of Ending::How.
inline constexpr std::array<std::string_view, 4> kEndingNames = {"unknown", "exit", "signal", "running"};

}  // namespace zeleak
