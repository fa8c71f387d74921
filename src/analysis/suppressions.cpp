#include "analysis/suppressions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/names.hpp"
#include "analysis/sites.hpp"
#include "os/text.hpp"

namespace zeleak {
namespace {

// The one built-in rule. SYCL keeps its modules in a cache that belongs to the context, and empties it after it has
// destroyed the Level Zero context, which the GPU driver allows. It is the runtime's doing only if the adapter made
// both calls. A call with no stack may have been the adapter's.
bool is_runtime_habit(const Finding& finding) {
  const auto by_adapter = [](const Stack& stack) {
    // Its RAII wrappers are in its own module, so the innermost frame tells, however short the stack.
    const std::string_view module = stack.empty() ? "" : base_name(stack.front().module);
    return stack.empty() || module.starts_with("libur_adapter_level_zero") || module.starts_with("libpi_level_zero");
  };
  return finding.type == FindingType::parent_destroyed_first && finding.kind == Kind::module &&
         by_adapter(finding.stack) && by_adapter(finding.destroyed_stack);
}

bool frame_matches(std::string_view pattern, const Frame& frame) {
  // The short name too, since that is what people copy from a report.
  return pattern_matches(pattern, frame.function) || pattern_matches(pattern, frame.file) ||
         pattern_matches(pattern, frame.module) ||
         (frame.function.find_first_of(":<(") != std::string::npos &&
          pattern_matches(pattern, short_name(frame.function)));
}

bool matches(const Rule& rule, const Finding& finding) {
  if (rule.type != finding.type || (rule.kind && rule.kind != finding.kind)) return false;
  auto pattern = rule.chain.begin();
  // The Level Zero function counts as the innermost frame, but only for a pattern that asks for it: "Event" should not
  // match every event.
  const bool names_function = pattern->starts_with("ze") || pattern->starts_with("^ze");
  if (*pattern == "*" || (names_function && pattern_matches(*pattern, finding.function))) ++pattern;
  for (const Frame& frame : finding.stack) {
    if (pattern != rule.chain.end() && frame_matches(*pattern, frame)) ++pattern;
  }
  return pattern == rule.chain.end();
}

// Nearly everything descends from a context, so a rule for one would hide too much.
bool covers_children(const Finding& parent) {
  const Kind family = family_of(parent.kind);
  return family == Kind::event_pool || family == Kind::metric_query_pool || family == Kind::module ||
         family == Kind::command_queue;
}

void suppress_children(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (finding.suppressed || !finding.parent) continue;
    const Finding& parent = findings[*finding.parent];
    if (!parent.suppressed || !covers_children(parent)) continue;
    finding.suppressed = true;
    finding.suppressed_by = parent.suppressed_by;
  }
}

struct Matches {
  std::vector<std::size_t> findings;
  std::uint64_t most_in_one_process = 0;
};

// Children that their parent will cover do not count against a maximum.
Matches matches_of(const Rule& rule, const std::vector<Finding>& findings) {
  Matches found;
  std::map<std::uint32_t, std::uint64_t> by_process;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const auto parent = findings[i].parent;
    if (findings[i].suppressed || !matches(rule, findings[i])) continue;
    if (parent && covers_children(findings[*parent]) && std::ranges::binary_search(found.findings, *parent)) continue;
    found.findings.push_back(i);
    for (const Share& share : findings[i].shares) {
      found.most_in_one_process = std::max(found.most_in_one_process, by_process[share.process] += share.count);
    }
  }
  return found;
}

// Beyond its maximum a rule does not apply at all: nothing says which of the objects are the new ones.
RuleUse apply_rule(const Rule& rule, std::vector<Finding>& findings) {
  const Matches found = matches_of(rule, findings);
  if (rule.max && found.most_in_one_process > *rule.max) return {rule.text, rule.origin, 0, found.most_in_one_process};
  RuleUse use{rule.text, rule.origin};
  for (const std::size_t i : found.findings) {
    findings[i].suppressed = true;
    findings[i].suppressed_by = rule.text;
    use.suppressed += findings[i].amount.count;
  }
  if (!found.findings.empty()) suppress_children(findings);
  return use;
}

// A wildcard stands for whatever a rule's syntax, or an editor, would not keep as it is.
std::string exact_pattern(std::string_view text) {
  std::string pattern(text);
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const auto letter = static_cast<unsigned char>(pattern[i]);
    const char before = i == 0 ? ' ' : pattern[i - 1];
    const bool is_syntax = (before == ' ' && (letter == '#' || letter == '^')) || (before == '<' && letter == '-');
    if (letter < ' ' || letter > '~' || is_syntax) {
      pattern[i] = '*';
    }
  }
  return pattern + "$";
}

Rule rule_for(const Finding& finding) {
  // A stored report may have anything there.
  const std::string call = finding.function.starts_with("ze") ? "^" + exact_pattern(finding.function) : "*";
  Rule rule{finding.type, finding.kind, std::nullopt, {call}};
  const Frame* frame = user_frame(finding.stack);
  if (frame != nullptr && !frame->function.empty()) {
    rule.chain.push_back("^" + exact_pattern(frame->function));
  } else if (frame != nullptr && !frame->module.empty()) {
    rule.chain.push_back(exact_pattern(base_name(frame->module)));
  }
  return rule;
}

}  // namespace

void apply_rules(Report& report, std::span<const Rule> rules) {
  suppress_children(report.findings);  // of what the program itself ignored
  for (const Rule& rule : rules) report.rules.push_back(apply_rule(rule, report.findings));
}

void drop_runtime_habits(Report& report) {
  // Only warnings, which come after all that has a parent, so no finding's index changes.
  std::erase_if(report.findings, is_runtime_habit);
}

std::vector<Rule> rules_that_silence(Report report) {
  std::vector<Finding>& findings = report.findings;
  // Parents before the children that they cover, and callees before callers: a rule for main matches all below it.
  const auto rank = [&](std::size_t i) {
    const Finding& finding = findings[i];
    const Frame* frame = user_frame(finding.stack);
    return std::pair(finding.parent && covers_children(findings[*finding.parent]),
                     frame == nullptr ? 0 : frame - &finding.stack.back() - 1);
  };
  std::vector<std::size_t> order(findings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, rank);

  std::vector<Rule> rules;
  for (const std::size_t i : order) {
    if (!findings[i].is_open()) continue;
    Rule rule = rule_for(findings[i]);
    if (rule.type == FindingType::leak) rule.max = matches_of(rule, findings).most_in_one_process;
    rule.text = fmt::format("{}(kind={}{}):{}", name_of(rule.type), name_of(findings[i].kind),
                            rule.max ? fmt::format(",max={}", *rule.max) : "", fmt::join(rule.chain, " <- "));
    apply_rule(rule, findings);
    rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace zeleak
