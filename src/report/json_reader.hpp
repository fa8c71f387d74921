// Reads a stored JSON report.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"

namespace zeleak {

inline constexpr std::size_t kMaxJsonBytes = std::size_t{1} << 30;
inline constexpr int kMaxJsonDepth = 64;

// Fields that it does not know are passed over.
// Both throw std::runtime_error with the cause; the second names the file.
Report parse_json_report(std::string_view text);
Report read_json_report(const std::string& path);

}  // namespace zeleak
