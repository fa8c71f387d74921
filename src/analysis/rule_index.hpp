// Matches rules against findings without trying every rule on every finding.
//
// A finding can match a rule only if it contains each literal piece of the rule's patterns. All pieces are searched for
// at once, in one pass over each distinct name, and a rule is then tried on the findings that have its rarest piece.
#pragma once

#include <cstddef>
#include <span>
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

// The findings' stacks and the rules' patterns must stay as they are while it lives.
class RuleIndex {
 public:
  RuleIndex(const std::vector<Finding>& findings, std::span<const Rule> rules);

  // The positions of all findings that match one of the rules given, and maybe of others, in order.
  [[nodiscard]] std::vector<std::size_t> candidates_for(const Rule& rule) const;
  [[nodiscard]] bool matches(const Rule& rule, const Finding& finding) const;

 private:
  // A function, file or module.
  struct Name {
    std::vector<std::size_t> findings;
    std::string shortened;  // of a C++ function, since that is what people copy from a report
  };
  struct Piece {
    std::vector<const Name*> names;
    std::size_t findings = 0;  // at most
  };

  void collect_names(const std::vector<Finding>& findings);
  void find_pieces();

  std::size_t finding_count_;
  std::unordered_map<std::string_view, Name> names_;
  std::unordered_map<std::string_view, Piece> pieces_;
};

}  // namespace zeleak
