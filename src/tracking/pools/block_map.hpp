// The live blocks of one pool, in order of address.
//
// A pool hands out the same blocks again and again. So a freed block keeps its entry, with no link, and the tree is not
// rebalanced when it comes back. That needs entries which do not touch, and ends with the first two that do.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "ledger/format.hpp"
#include "tracking/core/sweeper.hpp"

namespace zeleak::tracking {

// An interval of addresses that is on record.
struct Interval {
  std::uint64_t bytes = 0;
  ledger::Link link;
  std::uint8_t device = ledger::kNoDevice;
  mutable std::uint32_t live_blocks = 0;  // in a part of a reserve
};

// Of those that start at one address, the latest is last.
using Intervals = std::multimap<std::uint64_t, Interval>;

// The last that starts at or before the address, if it holds it.
const Intervals::value_type* holder_of(const Intervals& intervals, std::uint64_t address);

class BlockMap {
 public:
  struct Added {
    ledger::Link& link;       // for the caller to fill in
    ledger::Link overlapped;  // a live block, if there is one in the way
  };
  Added add(std::uint64_t block, std::uint64_t bytes);
  // Of the latest with this address. No link if none is live.
  ledger::Link remove(std::uint64_t block);
  void clear() { *this = {}; }

  // Those with no link are not live.
  [[nodiscard]] const Intervals& entries() const { return entries_; }

 private:
  Added add_entry(std::uint64_t block, std::uint64_t bytes);

  Intervals entries_;
  bool keeps_freed_ = true;
  Sweeper sweeper_;
};

}  // namespace zeleak::tracking
