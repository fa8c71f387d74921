// Puts on record which Python object owns each live object, and by what path the program reaches that.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "tracking/core/ledger_writer.hpp"

namespace zeleak::tracking {

struct Claim {
  Kind kind;  // `memory` stands for any allocation or block
  // In the memory; or else that of a sycl::queue, sycl::event or sycl::context, which must be alive.
  std::uint64_t address;
  std::string path;  // empty if nothing leads to the owner
};

// Replaces all earlier holders. Of several claims to one object, the first counts.
void set_holders(LedgerWriter& writer, std::span<const Claim> claims);

}  // namespace zeleak::tracking
