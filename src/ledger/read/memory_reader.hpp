// Reads what a ledger says of memory over time: tallies, peaks, failed allocations and trends.
#pragma once

#include <vector>

#include "ledger/read/block_reader.hpp"

namespace zeleak::ledger {

// How much is read. Each has what those before it have.
enum class Extent : std::uint8_t { objects, memory, past };

struct DevicePeak {
  std::uint8_t device = kNoDevice;
  std::uint64_t bytes = 0;
  std::vector<MemoryUse> uses;
};

struct MemoryState {
  std::vector<MemoryUse> memory;   // the largest uses on each device
  std::vector<MemoryUse> watched;  // as in the Header
  // These three are of the past.
  std::vector<DevicePeak> peaks;
  std::vector<FailedAllocation> failed_allocations;
  std::vector<Trend> trends;
};

void read_memory(MemoryState& state, BlockReader& reader, Extent extent);

}  // namespace zeleak::ledger
