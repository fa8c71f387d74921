// One process's snapshot as a report.
#pragma once

#include "analysis/findings.hpp"
#include "ledger/read/snapshot.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {

enum class Scope : std::uint8_t {
  all,           // every live object is in exactly one `leak` finding
  programs_own,  // only those since the snapshot's mark that are surely the program's, with what they hold
};

// Sites are not merged yet: pass the result through a Merger.
Report report_of(const ledger::Snapshot& snapshot, Ending ending, Symbolizer& symbolizer, Scope scope = Scope::all);

// All live Level Zero objects, and the bytes of those that occupy memory.
Amount total_live(const ledger::Snapshot& snapshot);

}  // namespace zeleak
