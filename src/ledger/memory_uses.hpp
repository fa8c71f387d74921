// Says what the driver's memory on one device is used for, in terms of the highest layer.
#pragma once

#include <cstddef>
#include <vector>

#include "ledger/format.hpp"

namespace zeleak::ledger {

// Takes what each site of each layer holds. In the result SYCL's allocations stand in place of their slabs, and blocks
// in place of their reserve, with what is left of those as idle. So its bytes add up to those of Level Zero's sites.
// The largest comes first. Of more than `most`, the last sums up the smallest, and idle memory is the last to go there.
std::vector<MemoryUse> in_highest_terms(std::vector<MemoryUse> sites, std::size_t most);

}  // namespace zeleak::ledger
