#include "analysis/rule_index.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/sites.hpp"
#include "os/unicode.hpp"
#include "symbols/libraries.hpp"
#include "symbols/names.hpp"

namespace zeleak {
namespace {

constexpr std::size_t kRun = 3;

bool is_so(When when, const Finding& finding, const Report& report) {
  if (when == When::cut_short) return finding.ownership == Ownership::cut_short;
  if (when == When::daemon) return finding.ownership == Ownership::beside_daemon;
  if (when == When::ownerless) return finding.held_by.empty() && !finding.lost_reference;
  if (when == When::runtime) return finding.ownership == Ownership::kept;
  const bool is_read = finding.access && !finding.access->is_write;
  if (when == When::read) return is_read;
  if (when == When::local_read) return is_read && finding.access->problem == channel::Problem::out_of_local_bounds;
  if (when == When::no_stack) return finding.stack.empty();
  return when == When::always || std::ranges::all_of(finding.shares, [&](const Share& share) {
           return report.processes[share.process].ending.how == Ending::How::running;
         });
}

}  // namespace

const RuleIndex::Spellings& RuleIndex::spellings_of(std::string_view name) {
  const auto [entry, is_new] = spellings_.try_emplace(name);
  Spellings& all = entry->second;
  if (!is_new) return all;
  const std::string shorter =
      name.find_first_of(":<(") != std::string_view::npos ? short_name(name) : std::string(name);
  for (const std::string& other : {shorter, printable(name), printable(shorter)}) {
    if (other != name && std::ranges::count(all, other) == 0) all.push_back(other);
  }
  return all;
}

bool RuleIndex::fits(const Rule& rule, std::string_view pattern, const Frame& frame) {
  const auto has = [&](std::string_view text) { return pattern_matches(pattern, text, rule.wildcards); };
  return std::ranges::any_of(std::array{frame.function, frame.file, frame.module}, [&](std::string_view name) {
    return has(name) || std::ranges::any_of(spellings_of(name), has);
  });
}

bool RuleIndex::fits(const Rule& rule, const Finding& finding, const Stack& stack) {
  auto pattern = rule.chain.begin();
  // The traced function counts as the innermost frame, but only for a pattern that asks for it: "Event" should not
  // match every event.
  const bool names_function =
      names_traced_function(std::string_view(*pattern).substr(pattern->starts_with('^') ? 1 : 0));
  const auto is_named = [&](std::string_view name) { return pattern_matches(*pattern, name, rule.wildcards); };
  if (*pattern == "*" ||
      (names_function && (is_named(finding.function) || is_named(general_name_of(finding.function))))) {
    ++pattern;
  }
  auto frame = rule.is_anchored && layer_of(finding.kind) == Layer::sycl ? caller_of_sycl(stack) : stack.begin();
  for (bool must_fit = rule.is_anchored; frame != stack.end() && pattern != rule.chain.end();
       ++frame, must_fit = false) {
    const bool is_next = fits(rule, *pattern, *frame);
    if ((must_fit && !is_next) || (!rule.unless.empty() && fits(rule, rule.unless, *frame))) return false;
    if (is_next) ++pattern;
  }
  return pattern == rule.chain.end();
}

bool RuleIndex::matches(const Rule& rule, const Finding& finding) {
  if (rule.type != finding.type || rule.kind.value_or(finding.kind) != finding.kind) return false;
  if (rule.size && finding.amount.bytes != *rule.size * finding.amount.count) return false;
  if (!is_so(rule.when, finding, report_) || !fits(rule, finding, finding.stack)) return false;
  // A library answers for an error only if it made both calls.
  const auto earlier = finding.related.find(StackTitle::destroyed);
  return !rule.is_anchored || earlier == finding.related.end() || fits(rule, finding, earlier->second);
}

void RuleIndex::build() {
  for (std::size_t i = 0; i < report_.findings.size(); ++i) {
    const auto add = [&](std::string_view name) {
      Positions& findings = names_[name];
      if (findings.empty() || findings.back() != i) findings.push_back(i);
    };
    add(report_.findings[i].function);
    add(general_name_of(report_.findings[i].function));
    for (const Frame& frame : report_.findings[i].stack) {
      for (const SharedText name : {frame.function, frame.file, frame.module}) add(name);
    }
  }
  for (const auto& [name, findings] : names_) {
    std::vector<std::string_view> texts{name};
    std::ranges::copy(spellings_of(name), std::back_inserter(texts));
    for (const std::string_view text : texts) {
      for (std::size_t at = 0; at + kRun <= text.size(); ++at) {
        Trigram& trigram = trigrams_[text.substr(at, kRun)];
        if (!trigram.names.empty() && trigram.names.back() == &findings) continue;
        trigram.names.push_back(&findings);
        trigram.findings += findings.size();
      }
    }
  }
}

std::vector<std::size_t> RuleIndex::candidates_for(const Rule& rule) {
  if (names_.empty()) build();
  const Trigram* rarest = nullptr;
  for (const std::string& pattern : rule.chain) {
    for (const std::string_view piece : literal_pieces(pattern, rule.wildcards)) {
      for (std::size_t at = 0; at + kRun <= piece.size(); ++at) {
        const auto found = trigrams_.find(piece.substr(at, kRun));
        if (found == trigrams_.end()) return {};
        if (rarest == nullptr || found->second.findings < rarest->findings) rarest = &found->second;
      }
    }
  }
  Positions candidates;
  if (rarest == nullptr || rarest->findings >= report_.findings.size()) {
    candidates.resize(report_.findings.size());
    std::iota(candidates.begin(), candidates.end(), 0);
    return candidates;
  }
  for (const Positions* findings : rarest->names) {
    candidates.insert(candidates.end(), findings->begin(), findings->end());
  }
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  return candidates;
}

}  // namespace zeleak
