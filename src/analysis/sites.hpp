// Whose frame is whose, and when two findings are the same site.
#pragma once

#include <string>
#include <string_view>

#include "analysis/findings.hpp"

namespace zeleak {

// As in "14 frames in the SYCL runtime". Empty for the user's own code.
std::string_view runtime_of(const Frame& frame);

// The innermost frame of the user's own code; failing that, the innermost. Null for an empty stack.
const Frame* user_frame(const Stack& stack);

// Equal for the same type, kind and function, reached through the same source lines.
std::string site_key(const Finding& finding);

// Rests only on the type, kind, function and the user's innermost function, so that it survives a rebuild.
std::string fingerprint(const Finding& finding);

}  // namespace zeleak
