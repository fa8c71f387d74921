#include "options/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "options/options.hpp"
#include "options/size.hpp"
#include "os/descriptor.hpp"
#include "os/text.hpp"

namespace zeleak {
namespace {

// People write kinds and types with either separator.
std::string keyword(std::string_view text, char separator) {
  std::string word = lower_case(trimmed(text));
  std::ranges::replace_if(
      word, [](char letter) { return letter == '-' || letter == '_'; }, separator);
  return word;
}

FindingType parse_type(std::string_view text) {
  if (const auto type = finding_type_named(keyword(text, '-'))) return *type;
  std::vector<std::string_view> names;
  for (const FindingTypeRow& row : kFindingTypes) names.emplace_back(row.name);
  throw std::invalid_argument(
      fmt::format("unknown type {:?}; the types are {}", trimmed(text), fmt::join(names, ", ")));
}

Kind parse_kind(std::string_view text) {
  if (const auto kind = kind_named(keyword(text, '_'))) return *kind;
  std::vector<std::string_view> names;
  for (Kind kind : kReportedKinds) names.push_back(name_of(kind));
  throw std::invalid_argument(
      fmt::format("unknown kind {:?}; the kinds are {}", trimmed(text), fmt::join(names, ", ")));
}

When parse_when(std::string_view text) {
  constexpr std::string_view kWords[] = {"running", "cut-short", "daemon", "ownerless",
                                         "runtime", "no-stack",  "read",   "local-read"};  // in the order of When
  const auto* found = std::ranges::find(kWords, keyword(text, '-'));
  if (found != std::end(kWords)) return static_cast<When>(1 + (found - kWords));
  throw std::invalid_argument(fmt::format("when takes one of {}, not {:?}", fmt::join(kWords, ", "), trimmed(text)));
}

void parse_condition(Rule& rule, std::string_view text) {
  const auto sides = split(text, "=");
  const std::string key = sides.size() == 2 ? lower_case(trimmed(sides.front())) : "";
  if (key == "kind" && !rule.kind) {
    rule.kind = parse_kind(sides.back());
  } else if (key == "max" && !rule.max) {
    rule.max = number_in<std::uint64_t>(trimmed(sides.back()));
    if (!rule.max) {
      throw std::invalid_argument(fmt::format("max takes a whole number, not {:?}", trimmed(sides.back())));
    }
  } else if (key == "wildcards") {
    if (lower_case(trimmed(sides.back())) != "off") throw std::invalid_argument("wildcards takes only the value off");
    rule.wildcards = false;
  } else if (key == "when" && rule.when == When::always) {
    rule.when = parse_when(sides.back());
  } else if (key == "size" && !rule.size) {
    rule.size = size_in(trimmed(sides.back()));
    if (!rule.size) {
      throw std::invalid_argument(
          fmt::format("size takes a size such as 4096 or 2MiB, not {:?}", trimmed(sides.back())));
    }
  } else if (key == "anchor") {
    if (lower_case(trimmed(sides.back())) != "caller") {
      throw std::invalid_argument("anchor takes only the value caller");
    }
    rule.is_anchored = true;
  } else if (key == "not" && rule.unless.empty()) {
    rule.unless = trimmed(sides.back());
    if (rule.unless.empty()) throw std::invalid_argument("not takes a pattern");
  } else {
    throw std::invalid_argument(fmt::format(
        "expected kind=KIND or max=N, or else size, when, anchor, not or wildcards, each at most once, not {:?}",
        trimmed(text)));
  }
}

// A '#' starts a comment only after white space: lambdas have one in their names.
std::string_view without_comment(std::string_view line) {
  return line.starts_with('#') ? "" : trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

Rule parse_rule(std::string_view line) {
  const auto colon = line.find(':');
  if (colon == std::string_view::npos) throw std::invalid_argument("expected TYPE:PATTERN, as in leak:libfoo.so");
  const std::string_view head = trimmed(line.substr(0, colon));
  const auto open = head.find('(');

  Rule rule{.type = parse_type(head.substr(0, open)), .text = std::string(line)};
  if (open != std::string_view::npos) {
    if (!head.ends_with(')')) throw std::invalid_argument("expected ')' before the colon");
    for (std::string_view condition : split(head.substr(open + 1, head.size() - open - 2), ",")) {
      parse_condition(rule, condition);
    }
  }
  // "<-" can be part of a name, as in Array<-1>. There it is followed by a digit, which no frame's name starts with.
  for (std::string_view piece : split(line.substr(colon + 1), "<-")) {
    if (!rule.chain.empty() && !piece.empty() && piece.front() >= '0' && piece.front() <= '9') {
      rule.chain.back().append("<-").append(piece);
    } else {
      rule.chain.emplace_back(piece);
    }
  }
  for (std::string& pattern : rule.chain) {
    pattern = std::string(trimmed(pattern));
    if (pattern.empty()) throw std::invalid_argument("a pattern is empty; * matches every stack");
  }
  return rule;
}

}  // namespace

std::string_view line_end_of(std::string_view text) {
  if (contains(text, "\r\n")) return "\r\n";
  return contains(text, "\r") && !contains(text, "\n") ? "\r" : "\n";
}

std::vector<Rule> parse_rules(std::string_view text, std::string_view file) {
  if (contains(text, std::string_view("\0", 1))) {
    throw OptionError(fmt::format("{}:1: holds NUL bytes, as UTF-16 does; save it as UTF-8", file));
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string clean = fmt::format("{}", fmt::join(split(text, kNoBreakSpace), " "));

  std::vector<Rule> rules;
  std::size_t number = 0;
  std::string_view reason;
  for (std::string_view line : split(clean, line_end_of(clean) == "\r" ? "\r" : "\n")) {
    ++number;
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    constexpr std::string_view kReason = "# Reason:";
    if (line.starts_with(kReason)) reason = trimmed(line.substr(kReason.size()));
    line = without_comment(trimmed(line));
    if (line.empty()) continue;
    const std::string origin = fmt::format("{}:{}", file, number);
    try {
      rules.push_back(parse_rule(line));
    } catch (const std::invalid_argument& error) {
      throw OptionError(fmt::format("{}: {}", origin, error.what()));
    }
    rules.back().origin = origin;
    rules.back().reason = reason;
  }
  return rules;
}

std::vector<Rule> read_rules(const std::vector<std::string>& files) try {
  std::vector<Rule> rules;
  for (const std::string& file : files) {
    std::ranges::move(parse_rules(os::read_file(file, kMaxRuleFileBytes, os::Content::text), file),
                      std::back_inserter(rules));
  }
  return rules;
} catch (const std::runtime_error& error) {
  throw OptionError(fmt::format("suppressions: {}", error.what()));
}

std::vector<std::string_view> literal_pieces(std::string_view pattern, bool wildcards) {
  if (pattern.starts_with('^')) pattern.remove_prefix(1);
  if (pattern.ends_with('$')) pattern.remove_suffix(1);
  std::vector<std::string_view> pieces = wildcards ? split(pattern, "*") : std::vector{pattern};
  std::erase(pieces, "");
  return pieces;
}

bool pattern_matches(std::string_view pattern, std::string_view text, bool wildcards) {
  if (text.empty()) return false;
  bool at_start = pattern.starts_with('^');
  if (at_start) pattern.remove_prefix(1);
  const bool at_end = pattern.ends_with('$');
  if (at_end) pattern.remove_suffix(1);

  for (;; at_start = false) {
    const auto star = wildcards ? pattern.find('*') : std::string_view::npos;
    const std::string_view piece = pattern.substr(0, star);
    const bool last = star == std::string_view::npos;
    if (last && at_end) return at_start ? text == piece : text.ends_with(piece);
    const auto found = text.find(piece);
    if (found == std::string_view::npos || (at_start && found != 0)) return false;
    if (last) return true;
    text.remove_prefix(found + piece.size());
    pattern.remove_prefix(star + 1);
  }
}

}  // namespace zeleak
