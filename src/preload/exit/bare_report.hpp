// What the library can say without the zeleak command: the table, and frames as module+offset.
#pragma once

#include <string>
#include <vector>

#include "ledger/read/snapshot.hpp"

namespace zeleak::preload {

// The groups that may be leaks, as far as can be told without names.
std::vector<const ledger::ObjectGroup*> bare_leaks(const ledger::Snapshot& snapshot);

std::string bare_table(const ledger::Snapshot& snapshot);
std::string bare_findings(const ledger::Snapshot& snapshot);

}  // namespace zeleak::preload
