#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace zeleak {

// The bytes in "512MiB", "2G" or "1.5 gb", from 1 to 2^50. Every unit is a power of 1024, as in `ulimit` and Slurm.
std::optional<std::uint64_t> size_in(std::string_view text);

}  // namespace zeleak
