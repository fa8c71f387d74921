#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace zeleak {

// Variable name to value.
using Environment = std::map<std::string, std::string, std::less<>>;

// Adds `NAME=value` entries from a null-terminated array, replacing earlier ones. `entries` may be null (clearenv).
inline void add_entries(Environment& environment, const char* const* entries) {
  for (; entries != nullptr && *entries != nullptr; ++entries) {
    const std::string_view entry = *entries;
    const auto equals = entry.find('=');
    if (equals != std::string_view::npos) environment[std::string(entry.substr(0, equals))] = entry.substr(equals + 1);
  }
}

// An empty variable counts as unset.
inline std::optional<std::string> variable(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() || found->second.empty() ? std::nullopt : std::optional(found->second);
}

}  // namespace zeleak
