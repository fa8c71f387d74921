// The program's pools by name, each with its live blocks and its reserve in order of address.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "ledger/format.hpp"
#include "os/locks.hpp"
#include "tracking/pools/block_map.hpp"

namespace zeleak::tracking {

struct Pool {
  std::string name;
  ledger::Ref stored_name = 0;
  ledger::Link link;  // of its own record

  os::SpinLock lock;  // guards what follows. Taken before a shard's lock, and never with another pool's.
  BlockMap blocks;
  Intervals reserve;  // an entry whose object has gone stays until the map has doubled
  Sweeper sweeper;
  std::uint64_t reserves_in_use = 0;  // those with a live block
  std::uint64_t most_reserves_in_use = 0;
};

// A pool lasts as long as the process.
struct Pools {
  os::Mutex mutex;  // taken before the journal's and the shards' locks
  std::unordered_map<std::string_view, std::unique_ptr<Pool>> by_name;
  std::unordered_map<ledger::Ref, Pool*> by_record;
};

}  // namespace zeleak::tracking
