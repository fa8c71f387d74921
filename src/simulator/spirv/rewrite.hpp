// Rewrites a module so that it checks each of its accesses.
//
// The check is `address - begin < room`, with the bounds of the pointer's root. They come from a table that is only a
// cache: whatever fails the check goes to the host, which decides. Either way the access is then made at its address
// plus a shift, since device memory does not lie where the program sees it (memory/arena.hpp).
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "simulator/spirv/sites.hpp"

namespace zesim::spirv {

struct Bounds {
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
  std::uint64_t shift = 0;
};

// The table has an entry for each granule of the address space.
inline constexpr int kGranuleBits = 16;
inline constexpr std::uint64_t kGranules = std::uint64_t{1} << (47 - kGranuleBits);

// What the host tells the kernel that is running.
struct LaunchFacts {
  std::uint64_t granule_mask = 0;        // kGranules - 1, or 0 to send every access to the host
  std::uint64_t local_bytes[1024] = {};  // by argument
};

// The most that an access touches, unless its site has a count.
inline constexpr std::uint64_t kLargestAccess = std::uint64_t{1} << 20;
// In place of a shift, at a site with a count.
inline constexpr std::uint64_t kSkip = std::uint64_t{1} << 63;

// The host's side. Its addresses become constants of the module. The last three arguments are the global id.
struct Host {
  using Word = std::uint64_t;
  const std::uint32_t* table = nullptr;  // each entry is an index into `bounds`
  const Bounds* bounds = nullptr;
  const LaunchFacts* launch = nullptr;
  // Returns the shift.
  Word (*check)(Word site, Word path, Word root, Word address, Word size, Word x, Word y, Word z) = nullptr;
  // Tells where the site's variable or local argument is, before a pointer to it is handed on.
  Word (*announce)(Word site, Word root, Word x, Word y, Word z) = nullptr;
};

// Adds the module's sites to those of its program. `linked` has what all modules of the program export, if it has more
// than one. The result has no debug info. Throws std::logic_error, with the cause.
std::string rewrite(std::string_view code, const Host& host, const std::set<std::string>& linked, Sites& sites);

}  // namespace zesim::spirv
