// Sends a judged report everywhere that the options name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/findings.hpp"
#include "options/options.hpp"
#include "output_file.hpp"
#include "report/text.hpp"

namespace zeleak::command {

// One line on stderr.
void complain(std::string_view message);

// Only a terminal gets colour, and not if NO_COLOR is set.
bool wants_colour(int fd);

// Whether the text report goes somewhere that wants colour.
bool wants_colour(const Options& options);

// The style that the options ask for.
TextStyle text_style(const Options& options);

// What becomes of a file that is already there.
struct Replacing {
  // Set where several processes of one run may be told to write the same name.
  std::optional<SharedNames> shared;
  // The report is not whole, so it must not take the place of a file that people keep: a JSON report, or rules.
  bool spares_kept_files = false;
};

// The report must outlive it.
Content text_of(const Report& report, const TextStyle& style);

// Writes every output that can be written, and returns the exit status: 125 if any could not.
int deliver(const Report& report, const Content& text, const Options& options, const Replacing& replacing = {});

}  // namespace zeleak::command
