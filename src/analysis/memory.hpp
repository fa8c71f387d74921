// Peaks and failed allocations, with who held the memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/findings.hpp"
#include "ledger/read/snapshot.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {

MemoryUser user_of(const ledger::MemoryUse& use, const ledger::StoredStack& frames, const ledger::Snapshot& snapshot,
                   Symbolizer& symbolizer);
// One for each site, whatever the path to it was; largest first.
std::vector<MemoryUser> users_of(std::span<const ledger::MemoryUse> uses, const ledger::Snapshot& snapshot,
                                 Symbolizer& symbolizer);

// Adds the peaks, the `out-of-memory` findings and the notes about memory to the report of that snapshot.
void add_memory(Report& report, const ledger::Snapshot& snapshot, Symbolizer& symbolizer);

// Puts a `peak` finding in place of any earlier one, for each device on which a process had more than this.
void apply_max_peak(Report& report, std::uint64_t most);

struct PeakOf {
  const Process* process;
  const Peak* peak;
};
// On each device, and last in host memory, that of the process which had most.
std::vector<PeakOf> highest_peaks(const Report& report);

// For each site that holds more in `after`, its gain, largest first. Sites are compared by the user's function.
std::vector<MemoryUser> gains_at_peak(std::span<const MemoryUser> before, std::span<const MemoryUser> after);

}  // namespace zeleak
