#include "analysis/suppressions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/rule_index.hpp"
#include "analysis/sites.hpp"
#include "os/text.hpp"

namespace zeleak {
namespace {

// The one built-in rule. SYCL keeps its modules in a cache that belongs to the context, and empties it after it has
// destroyed the Level Zero context, which the GPU driver allows. It is the runtime's doing only if the adapter made
// both calls. A call with no stack may have been the adapter's.
bool matches_built_in_rule(const Finding& finding) {
  const auto by_adapter = [](const Stack& stack) {
    // Its RAII wrappers are in its own module, so the innermost frame tells, however short the stack.
    const std::string_view module = stack.empty() ? "" : base_name(stack.front().module);
    return stack.empty() || module.starts_with("libur_adapter_level_zero") || module.starts_with("libpi_level_zero");
  };
  const auto destroyed = finding.related.find(StackTitle::destroyed);
  return finding.type == FindingType::parent_destroyed_first && finding.kind == Kind::module &&
         by_adapter(finding.stack) && (destroyed == finding.related.end() || by_adapter(destroyed->second));
}

bool is_covered_by_parent(const std::vector<Finding>& findings, std::size_t child) {
  const auto parent = findings[child].parent;
  return parent && has(findings[*parent].kind, trait::covers_children);
}

struct Matches {
  std::vector<std::size_t> findings;
  std::uint64_t most_in_one_process = 0;
};

// Which findings are suppressed so far, and why.
class Coverage {
 public:
  Coverage(const std::vector<Finding>& findings, std::span<const Rule> rules)
      : findings_(findings), index_(findings, rules), reasons_(findings.size()), children_(findings.size()) {
    for (std::size_t i = 0; i < findings.size(); ++i) {
      if (is_covered_by_parent(findings, i)) children_[*findings[i].parent].push_back(i);
    }
    for (std::size_t i = findings.size(); i-- > 0;) {  // children first, so that they keep their own reasons
      if (findings[i].suppressed) cover(i, findings[i].suppressed_by);
    }
  }

  // Null while it is not suppressed.
  [[nodiscard]] const std::string* reason(std::size_t finding) const { return reasons_[finding]; }

  // Children that their parent will cover do not count against a maximum.
  [[nodiscard]] Matches matches_of(const Rule& rule) const {
    Matches found;
    std::map<std::uint32_t, std::uint64_t> by_process;
    for (const std::size_t i : index_.candidates_for(rule)) {
      if (reasons_[i] != nullptr || !index_.matches(rule, findings_[i])) continue;
      if (is_covered_by_parent(findings_, i) && std::ranges::binary_search(found.findings, *findings_[i].parent)) {
        continue;
      }
      found.findings.push_back(i);
      for (const Share& share : findings_[i].shares) {
        found.most_in_one_process = std::max(found.most_in_one_process, by_process[share.process] += share.count);
      }
    }
    return found;
  }

  // `reason` must outlive this object.
  void cover(std::size_t finding, const std::string& reason) {
    for (std::vector<std::size_t> left{finding}; !left.empty();) {
      const std::size_t next = left.back();
      left.pop_back();
      if (reasons_[next] != nullptr) continue;
      reasons_[next] = &reason;
      left.insert(left.end(), children_[next].begin(), children_[next].end());
    }
  }

 private:
  const std::vector<Finding>& findings_;
  RuleIndex index_;
  std::vector<const std::string*> reasons_;
  std::vector<std::vector<std::size_t>> children_;
};

// Beyond its maximum a rule does not apply at all: nothing says which of the objects are the new ones.
RuleUse apply_rule(const Rule& rule, const std::vector<Finding>& findings, Coverage& coverage) {
  const Matches found = coverage.matches_of(rule);
  if (rule.max && found.most_in_one_process > *rule.max) return {rule.text, rule.origin, 0, found.most_in_one_process};
  RuleUse use{rule.text, rule.origin};
  for (const std::size_t i : found.findings) {
    coverage.cover(i, rule.text);
    use.suppressed += findings[i].amount.count;
  }
  return use;
}

// With a wildcard for each character that a rule's syntax would not keep as it is.
std::string spelled_for_rule(std::string_view text) {
  std::string pattern = fmt::format("{}", fmt::join(split(text, kNoBreakSpace), "*"));
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const auto letter = static_cast<unsigned char>(pattern[i]);
    const char before = i == 0 ? ' ' : pattern[i - 1];
    const bool is_negative_number = i + 1 < pattern.size() && pattern[i + 1] >= '0' && pattern[i + 1] <= '9';
    const bool is_syntax =
        (before == ' ' && (letter == '#' || letter == '^')) || (before == '<' && letter == '-' && !is_negative_number);
    if (letter < ' ' || letter == 0x7f || is_syntax || (i == 0 && letter == ' ')) pattern[i] = '*';
  }
  return pattern;
}

Rule rule_for(const Finding& finding) {
  Rule rule{finding.type, finding.kind};
  bool needs_wildcards = false;
  const auto add = [&](std::string_view start, std::string_view name) {
    const std::string spelled = spelled_for_rule(name);
    needs_wildcards = needs_wildcards || spelled != name;
    rule.wildcards = needs_wildcards || (rule.wildcards && !contains(name, "*"));
    rule.chain.push_back(fmt::format("{}{}$", start, spelled));
  };
  // A stored report may have anything there.
  if (finding.function.starts_with("ze")) {
    add("^", finding.function);
  } else {
    rule.chain.emplace_back("*");
  }
  const Frame* frame = user_frame(finding.stack);
  if (frame != nullptr && !frame->function.empty()) {
    add("^", frame->function);
  } else if (frame != nullptr && !frame->module.empty()) {
    add(contains(frame->module, "/") ? "/" : "^", base_name(frame->module));
  }
  return rule;
}

std::string text_of(const Rule& rule, Kind kind) {
  return fmt::format("{}(kind={}{}{}):{}", name_of(rule.type), name_of(kind),
                     rule.max ? fmt::format(",max={}", *rule.max) : "", rule.wildcards ? "" : ",wildcards=off",
                     fmt::join(rule.chain, " <- "));
}

}  // namespace

void apply_rules(Report& report, std::span<const Rule> rules) {
  Coverage coverage(report.findings, rules);
  for (const Rule& rule : rules) report.rules.push_back(apply_rule(rule, report.findings, coverage));
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const std::string* reason = coverage.reason(i);
    if (reason == nullptr) continue;
    report.findings[i].suppressed = true;
    report.findings[i].suppressed_by = *reason;
  }
}

void apply_built_in_rules(Report& report) {
  // Only warnings, which come after all that has a parent, so no finding's index changes.
  std::erase_if(report.findings, matches_built_in_rule);
}

std::vector<Rule> rules_that_silence(const Report& report) {
  const std::vector<Finding>& findings = report.findings;
  std::vector<Rule> drafts;
  // Parents before the children that they cover, and callees before callers: a rule for main matches all below it.
  std::vector<std::tuple<bool, std::ptrdiff_t, std::size_t>> order;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    drafts.push_back(rule_for(findings[i]));
    const Frame* frame = user_frame(findings[i].stack);
    order.emplace_back(is_covered_by_parent(findings, i), frame == nullptr ? 0 : frame - &findings[i].stack.back() - 1,
                       i);
  }
  std::ranges::sort(order);

  Coverage coverage(findings, drafts);
  std::vector<Rule> rules;
  for (const auto& [is_child, depth, i] : order) {
    if (coverage.reason(i) != nullptr || findings[i].in_baseline) continue;
    Rule& rule = drafts[i];
    const Matches found = coverage.matches_of(rule);
    if (rule.type == FindingType::leak) rule.max = found.most_in_one_process;
    rule.text = text_of(rule, findings[i].kind);
    for (const std::size_t each : found.findings) coverage.cover(each, rule.text);
    rules.push_back(rule);
  }
  return rules;
}

}  // namespace zeleak
