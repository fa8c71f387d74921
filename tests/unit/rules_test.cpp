// Rules against findings: the index against plain matching, and what generated rules cover.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "analysis/coverage.hpp"
#include "analysis/suppressions.hpp"
#include "symbols/names.hpp"

namespace zeleak {
namespace {

Finding leak_through(const std::vector<std::string>& functions, const std::string& module = "/app") {
  Finding finding{.type = FindingType::leak, .kind = Kind::event, .function = "zeEventCreate", .amount = {1, 0}};
  for (const std::string& function : functions) finding.stack.push_back({function, "", 0, module});
  finding.shares = {{0, 1}};
  return finding;
}

bool matches_plainly(const Rule& rule, const Finding& finding) {
  auto pattern = rule.chain.begin() + (rule.chain.front() == "*" ? 1 : 0);
  for (const Frame& frame : finding.stack) {
    if (pattern == rule.chain.end()) break;
    if (pattern_matches(*pattern, frame.function) || pattern_matches(*pattern, frame.module)) ++pattern;
  }
  return pattern == rule.chain.end();
}

// A small alphabet makes pieces overlap and contain each other, which is where an index goes wrong.
TEST(RuleIndex, AgreesWithTryingEveryRuleOnEveryFinding) {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters, std::size_t longest) {
    std::string text(1 + random() % longest, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  std::size_t suppressed = 0;
  for (int round = 0; round < 200; ++round) {
    Report report;
    for (int i = 0; i < 30; ++i) report.findings.push_back(leak_through({word("abc", 8), word("abc", 8)}));
    std::string text;
    for (int i = 0; i < 8; ++i) {
      text += std::string("leak:") + (random() % 3 == 0 ? "^" : "") + word("abcabc*", 7) +
              (random() % 3 == 0 ? "$" : "") + (random() % 2 == 0 ? " <- " + word("abc", 3) : "") + "\n";
    }
    const std::vector<Rule> rules = parse_rules(text, "random");
    apply_rules(report, rules);
    for (const Finding& finding : report.findings) {
      const auto first = std::ranges::find_if(rules, [&](const Rule& rule) { return matches_plainly(rule, finding); });
      ASSERT_EQ(finding.suppressed_by, first == rules.end() ? "" : first->text) << text;
      suppressed += finding.is_suppressed() ? 1 : 0;
    }
  }
  EXPECT_GT(suppressed, 1000U);
  EXPECT_LT(suppressed, 5500U);
}

// A queue that holds two command lists, made through different functions.
Report judged_by(std::string_view rules) {
  Report report{.findings = {leak_through({"open"}), leak_through({"first"}), leak_through({"second"})}};
  report.findings[0].kind = Kind::sycl_queue;
  for (Finding& list : std::span(report.findings).subspan(1)) {
    std::tie(list.kind, list.parent, list.ownership) = std::tuple(Kind::command_list, 0, Ownership::held);
  }
  cover_by_level_zero_objects(report, apply_rules(report, parse_rules(rules, "rules")));
  cover_what_is_held(report);
  return report;
}

TEST(Coverage, GoesFromAnObjectToWhatItHolds) {
  EXPECT_EQ(judged_by("leak:open").findings[2].suppressed_by, "leak:open");
  EXPECT_TRUE(judged_by("leak:other").findings[2].is_open());
}

TEST(Coverage, GoesToASyclObjectOnlyFromAllThatItHolds) {
  EXPECT_TRUE(judged_by("leak:first").findings[0].is_open());
  EXPECT_TRUE(judged_by("leak:first\nleak:second").findings[0].is_suppressed());
}

TEST(Conditions, AreReadInAnyCaseAndRefusedWithTheirCause) {
  const Rule rule =
      parse_rules("# Reason: it is kept\nleak(When=Cut_Short, size=2 KiB, anchor=Caller, not=own):f", "rules").at(0);
  EXPECT_EQ(std::tuple(rule.when, rule.size, rule.is_anchored, rule.unless, rule.reason),
            std::tuple(When::cut_short, 2048, true, "own", "it is kept"));
  for (const std::string condition : {"when=later", "size=big", "anchor=main", "not="}) {
    try {
      parse_rules("leak(" + condition + "):f", "rules");
      ADD_FAILURE() << condition;
    } catch (const std::runtime_error& error) {
      EXPECT_TRUE(std::string_view(error.what())
                      .starts_with("rules:1: " + condition.substr(0, condition.find('=')) + " takes"));
    }
  }
}

TEST(GeneratedRules, HideNoLeakOfAnotherFunctionOrModule) {
  const std::pair<Finding, Finding> pairs[] = {
      {leak_through({"größe(int)"}), leak_through({"grosse(int)"})},
      {leak_through({"読む(int)"}), leak_through({"write(int)"})},
      {leak_through({"fill(int*)"}), leak_through({"fill(int, char)"})},
      {leak_through({"Matrix::operator*(int)"}), leak_through({"Matrix::operator+(int)"})},
      {leak_through({"Array<-1>::grow()"}), leak_through({"Array<21>::grow()"})},
      {leak_through({""}, "/lib/libfoo.so"), leak_through({""}, "/lib/libnot_libfoo.so")}};
  for (const auto& [known, other] : pairs) {
    const std::string rule = rules_that_silence({.findings = {known}}).at(0).text;
    for (const Finding* finding : {&known, &other}) {
      Report report{.findings = {*finding}};
      apply_rules(report, parse_rules(rule, "generated"));
      EXPECT_EQ(report.findings[0].is_suppressed(), finding == &known) << rule;
    }
  }
}

}  // namespace
}  // namespace zeleak
