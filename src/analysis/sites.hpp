// Which frames are an allocator's, and when two findings are the same site.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"
#include "symbols/libraries.hpp"

namespace zeleak {

// Marks the frames of each stack up to the outermost function that one of the patterns matches, and for a pool's block
// those of the pool itself.
void mark_allocators(Report& report, std::span<const std::string> patterns);

// Equal for the same type, kind and function, reached through the same source lines.
std::string site_key(const Finding& finding);

// Rests only on the type, kind, function and the user's innermost function, so that it survives a rebuild.
std::string fingerprint(const Finding& finding);

}  // namespace zeleak
