// What fresh memory holds where accesses are checked. It needs the lock.
#pragma once

#include <cstddef>
#include <cstdint>

namespace zesim {

// Repeated, it is a quiet NaN as a half, a bfloat16, a float and a double, and nearly the largest signed integer.
inline constexpr std::uint16_t kPattern = 0x7fff;

void write_pattern(std::uintptr_t start, std::size_t size);

// The size of the pieces in which a block of this size gets the pattern. Each piece is a mapping of the process.
std::size_t pattern_piece_for(std::size_t size);
// Puts a private mapping of a file with the pattern over whole pages, so that they take no memory until they are
// written.
bool map_pattern(std::uintptr_t start, std::size_t size);

}  // namespace zesim
