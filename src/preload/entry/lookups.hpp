// Puts stubs in place of the function pointers that a program looks up: by name, or in the loader's tables.
#pragma once

#include "tracking/core/call.hpp"

namespace zeleak::preload {

// Both after the call has returned. They throw if there is no stub left.
void wrap_extension(const tracking::Call& call);
// `getter` is the function that filled the table.
void wrap_table(const tracking::Call& call, const void* getter, bool with_uses);

}  // namespace zeleak::preload
