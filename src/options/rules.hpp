// The syntax of suppression files. The library reads them too, to refuse a bad one at the first call, not at exit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/finding_types.hpp"
#include "api/kinds.hpp"

namespace zeleak {

inline constexpr std::size_t kMaxRuleFileBytes = std::size_t{16} << 20;

// It comes with text pasted from a web page, and is read as a space.
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// The state that a finding must be in.
enum class When : std::uint8_t { always, running, cut_short, daemon, ownerless, runtime, no_stack, read, local_read };

struct Rule {
  FindingType type{};
  std::optional<Kind> kind;
  std::optional<std::uint64_t> max;  // in any one process
  std::vector<std::string> chain;    // patterns, innermost frame first
  std::string text;                  // the line as written
  std::string origin;                // file:line
  bool wildcards = true;             // false: a * is only itself, as in a pointer's type
  When when = When::always;
  std::optional<std::uint64_t> size;  // of each object
  bool is_anchored = false;           // its first frame must be the one that called SYCL or Level Zero
  std::string unless;                 // a pattern that no frame may match, up to the last one of the chain
  std::string reason;                 // from the latest "# Reason:" comment before it
};

// The line ending that a file of rules has.
std::string_view line_end_of(std::string_view text);

// Both throw OptionError with the file, the line and the cause.
std::vector<Rule> parse_rules(std::string_view text, std::string_view file);
std::vector<Rule> read_rules(const std::vector<std::string>& files);

// LeakSanitizer's patterns: a substring, in which * is any text, and ^ and $ anchor the ends.
bool pattern_matches(std::string_view pattern, std::string_view text, bool wildcards = true);

// The runs of text that whatever matches the pattern must contain.
std::vector<std::string_view> literal_pieces(std::string_view pattern, bool wildcards);

}  // namespace zeleak
