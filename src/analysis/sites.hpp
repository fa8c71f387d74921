// Whose frame is whose, and when two findings are the same site.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"

namespace zeleak {

// As in "14 frames in the SYCL runtime". Empty for the user's own code.
std::string_view runtime_of(const Frame& frame);

// In the SYCL runtime, or in the system's libraries that it calls through.
bool is_sycls(const Frame& frame);

// The innermost frame of the user's own code, outside allocators if there is one; failing that, the innermost. Null for
// an empty stack.
const Frame* user_frame(const Stack& stack);

// Marks the frames of each stack up to the outermost function that one of the patterns matches, and for a pool's block
// those of the pool itself.
void mark_allocators(Report& report, std::span<const std::string> patterns);

// Equal for the same type, kind and function, reached through the same source lines.
std::string site_key(const Finding& finding);

// Rests only on the type, kind, function and the user's innermost function, so that it survives a rebuild.
std::string fingerprint(const Finding& finding);

}  // namespace zeleak
