// The live objects of one family in order of address, for releases that name an address inside or a range around them.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "ledger/write/objects.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

// The index is built at the first question, which most programs never raise, so that they do not pay for its upkeep.
class Ranges {
 public:
  Ranges(ledger::Objects& objects, Kind family) : objects_(objects), family_(family) {}

  // Call these after the change to the ledger. Its shard's lock then orders them against the building of the index:
  // either the builder sees the change, or these see that there is an index.
  void added(std::uint64_t start, std::uint64_t bytes);
  void removed(std::uint64_t start);

  // The start of the object that holds all of this range.
  std::optional<std::uint64_t> around(std::uint64_t start, std::uint64_t bytes);
  // The starts of the objects that lie wholly inside this range.
  std::vector<std::uint64_t> within(std::uint64_t start, std::uint64_t bytes);

 private:
  void build();

  ledger::Objects& objects_;
  Kind family_;
  std::atomic<bool> wanted_ = false;
  os::Mutex build_mutex_;  // taken before a shard's lock
  std::atomic<bool> built_ = false;
  os::Mutex mutex_;  // taken after a shard's lock
  std::map<std::uint64_t, std::uint64_t> bytes_by_start_;
};

}  // namespace zeleak::tracking
