// Spellings that the JSON writer and reader share.
#pragma once

#include <array>
#include <string_view>

namespace zeleak {

inline constexpr const char* kPythonName = "python";

// In the order of Ending::How.
inline constexpr std::array<std::string_view, 4> kEndingNames = {"unknown", "exit", "signal", "running"};

}  // namespace zeleak
