// One process's snapshot as a report.
#pragma once

#include "analysis/findings.hpp"
#include "ledger/snapshot.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {

// Every live object is in exactly one `leak` finding. Sites are not merged yet: pass the result through a Merger.
Report report_of(const ledger::Snapshot& snapshot, Ending ending, Symbolizer& symbolizer);

// All live objects, and the bytes of those that occupy memory.
Amount total_live(const ledger::Snapshot& snapshot);

}  // namespace zeleak
