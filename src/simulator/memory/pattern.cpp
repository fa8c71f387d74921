#include "simulator/memory/pattern.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "simulator/core/immortal.hpp"
#include "simulator/memory/pages.hpp"

namespace zesim {
namespace {

struct PatternFile {
  int fd = memfd_create("zesim-pattern", MFD_CLOEXEC);
  std::size_t size = 0;

  bool grow_to(std::size_t wanted) {
    constexpr std::size_t kStep = std::size_t{64} << 10;
    for (; size < wanted; size += kStep) {
      const std::vector<std::uint16_t> more(kStep / sizeof kPattern, kPattern);
      if (std::cmp_not_equal(pwrite(fd, more.data(), kStep, static_cast<off_t>(size)), kStep)) return false;
    }
    return true;
  }
};

}  // namespace

void write_pattern(std::uintptr_t start, std::size_t size) {
  std::fill_n(reinterpret_cast<std::uint16_t*>(start), size / sizeof kPattern, kPattern);
}

std::size_t pattern_piece_for(std::size_t size) {
  constexpr std::size_t kSmallest = std::size_t{2} << 20;
  constexpr std::size_t kMostOfABlock = 1024;
  return round_up(size / kMostOfABlock + 1, kSmallest);
}

bool map_pattern(std::uintptr_t start, std::size_t size) {
  auto& file = immortal<PatternFile>();
  const std::size_t piece = std::min(pattern_piece_for(size), size);
  if (!file.grow_to(piece)) return false;
  for (std::size_t done = 0; done < size; done += piece) {
    if (mmap(bytes_at(start + done), std::min(piece, size - done), kReadWrite, MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED,
             file.fd, 0) == MAP_FAILED) {
      return false;
    }
  }
  return true;
}

}  // namespace zesim
