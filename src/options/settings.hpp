// Options as they were typed: what a launcher hands to the library, and the library to the reporter.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "options/file_pattern.hpp"
#include "options/options.hpp"

namespace zeleak {

// The values given for each option, in order. The keys point into the option table.
using Settings = std::map<const Option*, std::vector<std::string>>;

Settings settings_in(const Environment& environment);

// Whether a report's name has %r in it, although no variable gives this process a rank.
bool lacks_wanted_rank(const Settings& settings, const Environment& environment);

// With every file name expanded and absolute. Throws OptionError.
Settings with_paths_expanded(Settings settings, const PatternFacts& facts);

// Throws OptionError.
Options options_from(const Settings& settings, Mode mode);

// A device, a pipe or a name such as /dev/stdout. Any other output is replaced whole, through its directory.
bool is_written_in_place(const std::string& path);

// Whether two names lead to one ordinary file, or would once it is written.
bool is_same_file(const std::string& one, const std::string& other);

// Throws OptionError if an input cannot be read, an output could not be written, or one would destroy another.
void check_files(const Settings& expanded, Stage stage);

}  // namespace zeleak
