// File names with %p, %r, %h, %e, %q{VAR} and %%.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "options/environment.hpp"

namespace zeleak {

struct PatternFacts {
  pid_t pid = 0;
  std::string host;
  std::string program;
  std::string directory;  // in which the process started
  Environment environment;
};

std::optional<int> mpi_rank(const Environment& environment);

// Whether the pattern has %r in it.
bool names_rank(std::string_view pattern);

// An absolute path. Throws std::invalid_argument with the cause.
std::string expand_file_pattern(std::string_view pattern, const PatternFacts& facts);

// The pattern that expands to `path` itself.
std::string literal_file_pattern(std::string_view path);

}  // namespace zeleak
