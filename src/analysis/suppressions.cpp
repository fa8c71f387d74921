#include "analysis/suppressions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/rule_index.hpp"
#include "analysis/sites.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"

namespace zeleak {
namespace {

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
  explicit Coverage(const Report& report)
      : findings_(report.findings), index_(report), reasons_(findings_.size()), children_(findings_.size()) {
    const std::vector<Finding>& findings = findings_;
    for (std::size_t i = 0; i < findings.size(); ++i) {
      if (is_covered_by_parent(findings, i)) children_[*findings[i].parent].push_back(i);
    }
    for (std::size_t i = findings.size(); i-- > 0;) {  // children first, so that they keep their own reasons
      if (findings[i].is_suppressed()) cover(i, findings[i].suppressed_by);
    }
  }

  // Null while it is not suppressed.
  [[nodiscard]] const std::string* reason(std::size_t finding) const { return reasons_[finding]; }

  // Children that their parent will cover do not count against a maximum.
  // Nor does what the runtime keeps for a leaked object, except in Level Zero, where rules may have been written for
  // it.
  [[nodiscard]] std::array<Matches, kAllLayers.size()> matches_of(const Rule& rule) {
    std::array<Matches, kAllLayers.size()> by_layer;
    std::map<std::pair<Layer, std::uint32_t>, std::uint64_t> by_process;
    for (const std::size_t i : index_.candidates_for(rule)) {
      if (reasons_[i] != nullptr || !index_.matches(rule, findings_[i])) continue;
      const Layer layer = layer_of(findings_[i].kind);
      Matches& found = by_layer[index_of(layer)];
      if (is_covered_by_parent(findings_, i) && std::ranges::binary_search(found.findings, *findings_[i].parent)) {
        continue;
      }
      found.findings.push_back(i);
      if (findings_[i].is_held() && layer != Layer::level_zero) continue;
      for (const Share& share : findings_[i].shares) {
        found.most_in_one_process =
            std::max(found.most_in_one_process, by_process[{layer, share.process}] += share.count);
      }
    }
    return by_layer;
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
RuleUse apply_rule(const Rule& rule, const std::vector<Finding>& findings, Coverage& coverage,
                   std::vector<std::size_t>& excess) {
  RuleUse use{rule.text, rule.origin};
  std::uint64_t held = 0;
  for (const Matches& found : coverage.matches_of(rule)) {
    if (rule.max && found.most_in_one_process > *rule.max) {
      use.excess = found.most_in_one_process;
      excess.insert(excess.end(), found.findings.begin(), found.findings.end());
      continue;
    }
    for (const std::size_t i : found.findings) {
      coverage.cover(i, rule.text);
      (findings[i].is_held() ? held : use.suppressed) += findings[i].amount.count;
    }
  }
  if (use.suppressed == 0) use.suppressed = held;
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
    if (is_syntax || (i == 0 && letter == ' ')) pattern[i] = '*';
  }
  return pattern;
}

Rule rule_for(const Finding& finding) {
  Rule rule{finding.type, finding.kind};
  bool needs_wildcards = false;
  const auto add = [&](std::string_view start, std::string_view name) {
    const std::string escaped = printable(name);
    const std::string spelled = spelled_for_rule(escaped);
    needs_wildcards = needs_wildcards || spelled != escaped;
    rule.wildcards = needs_wildcards || (rule.wildcards && !contains(name, "*"));
    rule.chain.push_back(fmt::format("{}{}$", start, spelled));
  };
  // A stored report may have anything there.
  if (names_traced_function(finding.function)) {
    add("^", general_name_of(finding.function));
  } else {
    rule.chain.emplace_back("*");
  }
  const Frame* frame = user_frame(finding.stack);
  if (frame != nullptr && frame->language == Language::python && frame->function.starts_with("<")) {
    add(contains(frame->file, "/") ? "/" : "^", base_name(frame->file));  // every file has a <module>
  } else if (frame != nullptr && !frame->function.empty()) {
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

RuleEffects apply_rules(Report& report, std::span<const Rule> rules) {
  std::vector<Finding>& findings = report.findings;
  RuleEffects effects{.covered = std::vector<bool>(findings.size())};
  Coverage coverage(report);
  for (const Rule& rule : rules) {
    report.rules.push_back(apply_rule(rule, findings, coverage, effects.excess.emplace_back()));
  }
  for (std::size_t i = findings.size(); i-- > 0;) {  // children first, so that a parent is seen as it came
    const std::string* reason = coverage.reason(i);
    if (reason == nullptr) continue;
    Finding& finding = findings[i];
    const bool is_ignored_itself =
        *reason == kIgnoredByCall && !(finding.is_held() && findings[*finding.parent].is_suppressed() &&
                                       layer_of(findings[*finding.parent].kind) != Layer::level_zero);
    effects.covered[i] = !finding.is_suppressed() || is_ignored_itself;
    finding.suppress(std::string(*reason));
  }
  return effects;
}

void forget_harmless_excess(Report& report, const RuleEffects& effects) {
  const auto matters = [&](std::size_t i) {
    const Finding& finding = report.findings[i];
    return finding.is_open() || (!finding.is_held() && layer_of(finding.kind) == Layer::level_zero);
  };
  const auto uses = std::span(report.rules).last(effects.excess.size());
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (std::ranges::none_of(effects.excess[i], matters)) uses[i].excess = 0;
  }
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

  Coverage coverage(report);
  std::vector<Rule> rules;
  for (const auto& [is_child, depth, i] : order) {
    if (coverage.reason(i) != nullptr || findings[i].is_in_baseline() || findings[i].is_held()) continue;
    Rule& rule = drafts[i];
    const Matches found = coverage.matches_of(rule)[index_of(layer_of(findings[i].kind))];
    if (rule.type == FindingType::leak) rule.max = found.most_in_one_process;
    rule.text = text_of(rule, findings[i].kind);
    for (const std::size_t each : found.findings) coverage.cover(each, rule.text);
    rules.push_back(rule);
  }
  return rules;
}

}  // namespace zeleak
