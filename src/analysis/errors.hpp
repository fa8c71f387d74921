// Makes a finding of an error that the tracer has recorded.
#pragma once

#include "analysis/findings.hpp"
#include "ledger/read/snapshot.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {

Finding finding_of(const ledger::Error& error, const ledger::Snapshot& snapshot, Symbolizer& symbolizer);

}  // namespace zeleak
