// Numbers in words, for the notes that analysis writes and for every format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zeleak {

// "64 MiB"
std::string byte_size(std::uint64_t bytes);
// "1 leak", "2 leaks"
std::string counted(std::uint64_t count, std::string_view noun);
// "on device 0", "in host memory"
std::string on_device(std::optional<unsigned> device);

}  // namespace zeleak
