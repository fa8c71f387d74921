// The words for peaks, and for who held memory. All of them are safe to show on a terminal.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings.hpp"
#include "analysis/memory.hpp"

namespace zeleak {

// "3 tensors", `idle in pool "torch"`
std::string what_of(const MemoryUser& user);
// Its line and its labels.
std::string origin_of(const MemoryUser& user);
// "peak of 2 GiB on device 0", and in which process if there are several.
std::string headline(const PeakOf& peak, const Report& report);

// A line for each of the first few, and one for the rest. `sign` goes before each size.
std::vector<std::string> user_lines(std::span<const MemoryUser> users, std::size_t most, std::string_view sign = "");

// How the highest peak on each device has changed, with the sites that gained most. Empty if either has no peaks.
std::string peak_changes(const Report& before, const Report& after);

}  // namespace zeleak
