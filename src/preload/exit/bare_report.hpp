// What the library can say without the zeleak command: the table, and frames as module+offset.
#pragma once

#include <string>

#include "ledger/snapshot.hpp"

namespace zeleak::preload {

std::string bare_table(const ledger::Snapshot& snapshot);
std::string bare_findings(const ledger::Snapshot& snapshot);

}  // namespace zeleak::preload
