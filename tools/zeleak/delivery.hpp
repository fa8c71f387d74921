// Sends a judged report everywhere that the options name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"
#include "options/options.hpp"
#include "output_file.hpp"

namespace zeleak::command {

// One line on stderr.
void complain(std::string_view message);

// Only a terminal gets colour, and not if NO_COLOR is set.
bool wants_colour(int fd);

// Whether the text report goes somewhere that wants colour.
bool wants_colour(const Options& options);

// Writes every output that can be written, and returns the exit status: 125 if any could not.
int deliver(const Report& report, std::string_view text, const Options& options,
            const std::optional<Claim>& claim = {});

}  // namespace zeleak::command
