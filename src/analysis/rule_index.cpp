#include "analysis/rule_index.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "symbols/names.hpp"

namespace zeleak {
namespace {

// Finds every word of a set in a text, in time that does not grow with the set (Aho and Corasick, 1975).
template <class Value>
class WordFinder {
 public:
  void add(std::string_view word, Value* value) {
    State at = kRoot;
    for (const char letter : word) {
      State next = child(at, letter);
      if (next == kRoot) {
        next = static_cast<State>(nodes_.size());
        nodes_.push_back({.letter = letter, .sibling = nodes_[at].first_child});
        nodes_[at].first_child = next;
      }
      at = next;
    }
    nodes_[at].value = value;
  }

  // After the last word. Breadth first, because a node's suffixes are shorter than it.
  void link_suffixes() {
    std::vector<State> queue{kRoot};
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const State parent = queue[i];
      for (State at = nodes_[parent].first_child; at != kRoot; at = nodes_[at].sibling) {
        const State suffix = parent == kRoot ? kRoot : step(nodes_[parent].suffix, nodes_[at].letter);
        nodes_[at].suffix = suffix;
        nodes_[at].word_suffix = nodes_[suffix].value != nullptr ? suffix : nodes_[suffix].word_suffix;
        queue.push_back(at);
      }
    }
  }

  template <class Visit>
  void for_each_word_in(std::string_view text, Visit visit) const {
    State at = kRoot;
    for (const char letter : text) {
      at = step(at, letter);
      for (State end = at; end != kRoot; end = nodes_[end].word_suffix) {
        if (nodes_[end].value != nullptr) visit(*nodes_[end].value);
      }
    }
  }

 private:
  using State = std::uint32_t;
  static constexpr State kRoot = 0;  // also "none", since no link but a suffix leads there

  // A prefix of some word.
  struct Node {
    char letter = 0;
    State sibling = kRoot;
    State first_child = kRoot;
    State suffix = kRoot;       // its longest proper suffix that is a node
    State word_suffix = kRoot;  // and that is a whole word
    Value* value = nullptr;     // if it is a whole word
  };

  [[nodiscard]] State child(State parent, char letter) const {
    State at = nodes_[parent].first_child;
    while (at != kRoot && nodes_[at].letter != letter) at = nodes_[at].sibling;
    return at;
  }

  [[nodiscard]] State step(State from, char letter) const {
    for (;; from = nodes_[from].suffix) {
      const State next = child(from, letter);
      if (next != kRoot || from == kRoot) return next;
    }
  }

  std::vector<Node> nodes_{1};
};

}  // namespace

RuleIndex::RuleIndex(const std::vector<Finding>& findings, std::span<const Rule> rules)
    : finding_count_(findings.size()) {
  if (rules.empty()) return;
  for (const Rule& rule : rules) {
    for (const std::string& pattern : rule.chain) {
      for (const std::string_view piece : literal_pieces(pattern, rule.wildcards)) pieces_[piece];
    }
  }
  collect_names(findings);
  find_pieces();
}

void RuleIndex::collect_names(const std::vector<Finding>& findings) {
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const auto add = [&](std::string_view text) -> Name& {
      Name& name = names_[text];
      if (name.findings.empty() || name.findings.back() != i) name.findings.push_back(i);
      return name;
    };
    add(findings[i].function);
    for (const Frame& frame : findings[i].stack) {
      add(frame.file);
      add(frame.module);
      Name& function = add(frame.function);
      if (function.shortened.empty() && frame.function.find_first_of(":<(") != std::string::npos) {
        function.shortened = short_name(frame.function);
      }
    }
  }
}

void RuleIndex::find_pieces() {
  WordFinder<Piece> finder;
  for (auto& [text, piece] : pieces_) finder.add(text, &piece);
  finder.link_suffixes();
  for (const auto& entry : names_) {
    const Name& name = entry.second;
    const auto note = [&](Piece& piece) {
      if (!piece.names.empty() && piece.names.back() == &name) return;
      piece.names.push_back(&name);
      piece.findings += name.findings.size();
    };
    finder.for_each_word_in(entry.first, note);
    if (name.shortened != entry.first) finder.for_each_word_in(name.shortened, note);
  }
}

std::vector<std::size_t> RuleIndex::candidates_for(const Rule& rule) const {
  const Piece* rarest = nullptr;
  for (const std::string& pattern : rule.chain) {
    if (&pattern == &rule.chain.front() && pattern == "*") continue;
    for (const std::string_view text : literal_pieces(pattern, rule.wildcards)) {
      const Piece& piece = pieces_.at(text);
      if (rarest == nullptr || piece.findings < rarest->findings) rarest = &piece;
    }
  }
  std::vector<std::size_t> candidates;
  if (rarest == nullptr || rarest->findings >= finding_count_) {
    candidates.resize(finding_count_);
    std::iota(candidates.begin(), candidates.end(), 0);
    return candidates;
  }
  for (const Name* name : rarest->names) {
    candidates.insert(candidates.end(), name->findings.begin(), name->findings.end());
  }
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  return candidates;
}

bool RuleIndex::matches(const Rule& rule, const Finding& finding) const {
  if (rule.type != finding.type || (rule.kind && rule.kind != finding.kind)) return false;
  auto pattern = rule.chain.begin();
  const auto fits = [&](std::string_view text) { return pattern_matches(*pattern, text, rule.wildcards); };
  // The traced function counts as the innermost frame, but only for a pattern that asks for it: "Event" should not
  // match every event.
  const bool names_function =
      names_traced_function(std::string_view(*pattern).substr(pattern->starts_with('^') ? 1 : 0));
  if (*pattern == "*" || (names_function && fits(finding.function))) ++pattern;
  for (auto frame = finding.stack.begin(); frame != finding.stack.end() && pattern != rule.chain.end(); ++frame) {
    if (fits(frame->function) || fits(frame->file) || fits(frame->module) ||
        fits(names_.at(frame->function).shortened)) {
      ++pattern;
    }
  }
  return pattern == rule.chain.end();
}

}  // namespace zeleak
