// What the library can say without the zeleak command: the table, and frames as module+offset.
#pragma once

#include <string>

#include "ledger/read/snapshot.hpp"

namespace zeleak::preload {

// Not what is ignored, a pool's reserve, or the runtime's part of a live SYCL object.
bool is_listed_bare(const ledger::Snapshot& snapshot, const ledger::ObjectGroup& group);

std::string bare_table(const ledger::Snapshot& snapshot);
std::string bare_findings(const ledger::Snapshot& snapshot);

}  // namespace zeleak::preload
