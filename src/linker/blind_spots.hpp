// Finds the calls that this library cannot see, so that the verdict can say so.
#pragma once

#include <string>
#include <vector>

namespace zeleak::linker {

// The loader fills its own tables through our getters. Then every call passes through us, however it was bound.
void note_loader_tables_patched();

// A sentence for each library that reaches a loader without passing through us.
std::vector<std::string> blind_spots();

// Whether the loader exports a function that is newer than the catalogue and may hand out objects.
bool loader_has_unknown_acquire();

// A quick look, for the exit of the many processes that have nothing to do with it.
bool surely_has_no_level_zero() noexcept;

}  // namespace zeleak::linker
