// Which frames are an allocator's, and when two findings are the same site.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"
#include "api/row.hpp"
#include "symbols/libraries.hpp"

namespace zeleak {

// Marks the frames of each stack up to the outermost function that one of the patterns matches, and for a pool's block
// those of the pool itself.
void mark_allocators(Report& report, std::span<const std::string> patterns);

// Equal for the same type, kind and function, reached through the same source lines of the program's own.
std::string site_key(const Finding& finding);
// The same, and through the same lines of the runtimes, which rules can tell apart.
std::string path_key(const Finding& finding);

// Whether it is a function such as sycl::queue::memcpy, which is short for a submit.
bool is_command_of_queue(std::string_view function);
// The same command may reach the runtime by any of those, or by a submit, so rules and baselines know them all by that.
inline std::string_view general_name_of(std::string_view function) {
  return is_command_of_queue(function) ? kSubmit : function;
}

// Rests only on the type, kind, function and the user's innermost function, so that it survives a rebuild.
std::string fingerprint(const Finding& finding);

}  // namespace zeleak
