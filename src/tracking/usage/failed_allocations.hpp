// The creates that have failed for lack of memory, and whether a retry made them good.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "ledger/write/journal.hpp"
#include "os/locks.hpp"
#include "tracking/usage/largest_sites.hpp"

namespace zeleak::tracking {

class FailedAllocations {
 public:
  struct Failure {
    ledger::FailedAllocation* entry;
    std::uint64_t bytes;
  };
  // The failures of one thread that may yet be made good, in order.
  using Pending = std::vector<Failure>;

  FailedAllocations(ledger::Journal& journal, Peaks& peaks) : journal_(journal), largest_(peaks) {}

  void note_failure(Pending& pending, const ledger::MemorySite& site, std::uint64_t bytes, std::string_view label);
  // The failures from this position on were steps of one that a higher layer now tells of.
  void withdraw(Pending& pending, std::size_t first);
  // They were steps of a call that has succeeded in another way.
  void make_good(Pending& pending, std::size_t first);
  // The thread's next create of the same sort is the retry, and must be no smaller.
  void note_success(Pending& pending, const ledger::Object& made);

 private:
  ledger::Journal& journal_;
  os::Mutex mutex_;  // taken before the accounts' locks
  LargestSites largest_;
  std::map<ledger::MemorySite, ledger::FailedAllocation*> entries_;
};

}  // namespace zeleak::tracking
