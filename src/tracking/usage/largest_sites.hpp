// The sites that hold most memory. A program may ask at every create, since it may fail and retry each one, so the
// answer costs only as much as has changed since the last.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "tracking/usage/peaks.hpp"

namespace zeleak::tracking {

// It has no lock of its own.
class LargestSites {
 public:
  explicit LargestSites(Peaks& peaks) : peaks_(peaks) {}

  // As ledger::in_highest_terms gives them.
  std::vector<ledger::MemoryUse> on(std::uint8_t device, std::size_t most);

 private:
  // Sites that differ only in their stacks, and so fare alike in the terms of a higher layer.
  struct Sort {
    ledger::Quantity total;
    std::map<ledger::Ref, ledger::Quantity> by_stack;
    std::set<std::pair<std::uint64_t, ledger::Ref>, std::greater<>> by_bytes;
  };

  void take_in(const ledger::Tally& tally, ledger::Quantity before);

  Peaks& peaks_;
  std::unordered_map<const ledger::Tally*, ledger::Quantity> known_;
  std::map<ledger::MemorySite, Sort> sorts_;  // those that hold anything
};

}  // namespace zeleak::tracking
