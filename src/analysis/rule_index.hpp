// Matches rules against findings, without trying every rule on every finding.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/findings.hpp"
#include "options/rules.hpp"

namespace zeleak {

// Whether the text starts as the name of a traced function does.
inline bool names_traced_function(std::string_view text) {
  return text.starts_with("ze") || text.starts_with("sycl::") || text.starts_with("c10::");
}

// The findings' stacks must stay as they are while it lives.
class RuleIndex {
 public:
  explicit RuleIndex(const Report& report) : report_(report) {}

  bool matches(const Rule& rule, const Finding& finding);

  // The positions of all findings that match the rule, and maybe of others, in order. A finding can match only if its
  // names have every run of three letters that the patterns have, so these are the findings with the rarest run.
  std::vector<std::size_t> candidates_for(const Rule& rule);

 private:
  using Positions = std::vector<std::size_t>;
  struct Trigram {
    std::vector<const Positions*> names;
    std::size_t findings = 0;  // at most
  };

  void build();
  // People copy names as the report shows them: shortened, and with control characters escaped.
  using Spellings = std::vector<std::string>;
  const Spellings& spellings_of(std::string_view name);
  bool fits(const Rule& rule, std::string_view pattern, const Frame& frame);
  bool fits(const Rule& rule, const Finding& finding, const Stack& stack);

  const Report& report_;
  std::unordered_map<std::string_view, Spellings> spellings_;
  std::unordered_map<std::string_view, Positions> names_;  // each function, file and module
  std::unordered_map<std::string_view, Trigram> trigrams_;
};

}  // namespace zeleak
