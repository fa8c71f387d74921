// The NPU driver answers some lookups with a table of functions. It refills that table on each lookup, so the program
// gets a copy, with stubs in it.
#pragma once

#include <stdexcept>

#include "tracking/core/call.hpp"

namespace zeleak::preload {

struct UnknownTable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Both after the call has returned. If a table's version is not known, they leave it as it is, and throw.
void wrap_npu_table(const tracking::Call& lookup);
// The driver's own function for finding tables, which is `target`, does not pass through the loader.
void wrap_npu_table_from_driver(const tracking::Call& call, const void* target);

}  // namespace zeleak::preload
