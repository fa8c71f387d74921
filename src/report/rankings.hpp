// Sites ranked twice, by bytes and by count, because most kinds of object have no size.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"

namespace zeleak {

// The open findings, one a line. `sign` goes before each figure.
std::string rankings(const Report& report, std::size_t most, std::string_view sign);

}  // namespace zeleak
