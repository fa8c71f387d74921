// The words for an access that the simulator has seen.
#pragma once

#include <string>

#include "analysis/findings.hpp"

namespace zeleak {

inline bool is_seen_by_simulator(const Finding& finding) { return finding.access && finding.access->problem; }

// "out-of-bounds in kernel scale: 4-byte write just past the end of a 4000-byte SYCL allocation"
std::string access_headline(const Finding& finding);

// "by work-item (1000, 0, 0), and 23 more". Empty unless the access is a kernel's.
std::string work_items_of(const Finding& finding);

// "12 kernel launches checked". Empty if none was to be.
std::string checked_launches(const Report& report);

}  // namespace zeleak
