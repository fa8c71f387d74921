// Ranges of addresses that count as objects. All here needs the lock.
#pragma once

#include <map>

#include "simulator/core/registry.hpp"

namespace zesim {

struct Range {
  Tally tally;
  std::size_t size = 0;
  ze_memory_type_t type = ZE_MEMORY_TYPE_UNKNOWN;
  ze_device_handle_t device = nullptr;
};
using Ranges = std::map<const char*, Range>;

struct AddressSpace {
  Ranges allocations;
  Ranges reservations;
  Ranges mappings;
  Ranges imports;
};

inline Ranges::iterator containing(Ranges& ranges, const void* address) {
  const auto after = ranges.upper_bound(static_cast<const char*>(address));
  if (after == ranges.begin()) return ranges.end();
  const auto candidate = std::prev(after);
  return address < candidate->first + candidate->second.size ? candidate : ranges.end();
}

inline Ranges::iterator erase(Ranges& ranges, Ranges::iterator range) {
  count_down(range->second.tally);
  return ranges.erase(range);
}

}  // namespace zesim
