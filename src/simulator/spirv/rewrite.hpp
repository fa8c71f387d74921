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

inline constexpr int kGranuleBits = 16;
inline constexpr std::uint64_t kGranules = std::uint64_t{1} << (47 - kGranuleBits);

// The most that an access touches, unless its site has a count.
inline constexpr std::uint64_t kLargestAccess = std::uint64_t{1} << 20;
// In place of a shift, at a site with a count.
inline constexpr std::uint64_t kSkip = std::uint64_t{1} << 63;

// All that a rewritten kernel reads of the host's. Its address is a constant of the module. It is far too large to be
// resident, and starts as zeros.
struct Host {
  using Word = std::uint64_t;
  // Returns the shift. The last three arguments of both are the global id.
  Word (*check)(Word site, Word path, Word root, Word address, Word size, Word x, Word y, Word z);
  // Tells where the site's variable or local argument is, before a pointer to it is handed on.
  Word (*announce)(Word site, Word root, Word x, Word y, Word z);
  Word (*zero)();

  // Of the kernel that is running.
  Word granule_mask;       // kGranules - 1, or 0 to send every access to the host
  Word local_bytes[1024];  // by argument

  Bounds bounds[1 << 24];          // the first is empty
  std::uint32_t table[kGranules];  // for each granule of the address space, an index into those
};

// Adds the module's sites to those of its program. `linked` has what all modules of the program export, if it has more
// than one. The result has no debug info. Throws std::logic_error, with the cause.
std::string rewrite(std::string_view code, std::uintptr_t host, const std::set<std::string>& linked, Sites& sites);

}  // namespace zesim::spirv
