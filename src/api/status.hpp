// Exit statuses, and the one rule about words that both the library and the command follow.
#pragma once

#include <string>

namespace zeleak {

inline constexpr int kStatusFindings = 23;
inline constexpr int kStatusIncomplete = 24;
inline constexpr int kStatusFailed = 125;
inline constexpr int kStatusCannotRun = 126;
inline constexpr int kStatusNotFound = 127;
inline constexpr int kStatusSignalBase = 128;

// SYCL's test suite fails on the word LEAK anywhere in the output, so only the table may print it, and only for a leak.
inline std::string without_upper_case_leak(std::string text) {
  for (auto at = text.find("LEAK"); at != std::string::npos; at = text.find("LEAK", at)) text.replace(at, 4, "leak");
  return text;
}

}  // namespace zeleak
