#include <gmock/gmock.h>
#include <regex.h>

#include <random>

#include "options/rules.hpp"
#include "options/settings.hpp"

namespace zeleak {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Options with(const std::string& name, const std::string& value) {
  return options_from(settings_in({{name, value}}), Mode::preloaded);
}

TEST(Options, DefaultsDifferOnlyWhereTheyShould) {
  const Options preloaded = default_options(Mode::preloaded);
  const Options command = default_options(Mode::command);
  EXPECT_EQ(std::tuple(preloaded.error_exitcode, preloaded.check_uses, preloaded.num_callers),
            std::tuple(0, false, 64));
  EXPECT_EQ(std::tuple(command.error_exitcode, command.check_uses, command.num_callers), std::tuple(23, true, 64));
  for (const FindingTypeRow& row : kFindingTypes) {
    EXPECT_EQ(command.fail_on[index_of(row.type)], row.severity != Severity::warning) << row.name;
  }
}

TEST(Options, SwitchesTakeEverySpelling) {
  for (const char* word : {"1", "true", "ON", "Yes", " yes\r"}) EXPECT_TRUE(with("ZELEAK_CHECK_USES", word).check_uses);
  for (const char* word : {"0", "FALSE", "off", "No"}) {
    EXPECT_FALSE(with("ZELEAK_DEFAULT_SUPPRESSIONS", word).default_suppressions);
  }
}

TEST(Options, ABadValueNamesTheOptionAndWhatItAccepts) {
  for (const Option& option : option_table()) {
    if (option.names_files() || option.shape == Shape::values) continue;
    for (const char* value : {"maybe", "-1", "99999999999999999999", "1.5", ","}) {
      EXPECT_THAT([&] { with(option.variable(), value); },
                  ThrowsMessage<OptionError>(AllOf(HasSubstr(option.name), HasSubstr(option.accepts))));
    }
  }
}

TEST(Options, NumbersStopAtTheirBounds) {
  EXPECT_EQ(with("ZELEAK_NUM_CALLERS", "256").num_callers, 256U);
  EXPECT_THROW(with("ZELEAK_NUM_CALLERS", "257"), OptionError);
  EXPECT_THROW(with("ZELEAK_ERROR_EXITCODE", "256"), OptionError);
  EXPECT_THROW(with("ZELEAK_SIMULATE_DEVICES", "0"), OptionError);
}

TEST(Options, FailOnTakesEveryTypeByName) {
  for (const FindingTypeRow& row : kFindingTypes) {
    EXPECT_EQ(with("ZELEAK_FAIL_ON", row.name).fail_on, FindingTypes().set(index_of(row.type)));
  }
}

TEST(Options, FailTakesOnlyFunctionsThatAreCounted) {
  const auto fail = with("ZELEAK_FAIL", "zeMemAllocDevice:3").fail;
  EXPECT_TRUE(fail && fail->function == FunctionId::zeMemAllocDevice && fail->number == 3);
  for (const char* bad : {"zeMemAllocDevice", "zeMemAllocDevice:0", "zeInit:1", "zeNothing:1", "zeMemFree:1:2"}) {
    EXPECT_THROW(with("ZELEAK_FAIL", bad), OptionError) << bad;
  }
}

TEST(Options, AColonSeparatesSuppressionFiles) {
  EXPECT_THAT(with("ZELEAK_SUPPRESSIONS", "a::b:").suppressions, ElementsAre("a", "b"));
}

TEST(FilePatterns, ExpandAgainstTheStartingDirectory) {
  const PatternFacts facts{7, "node", "/bin/app", "/start", {{"PMI_RANK", "3"}, {"JOB", "%p"}}};
  EXPECT_EQ(expand_file_pattern("%e.%h.%r.%p.%q{JOB}.100%%", facts), "/start/app.node.3.7.%p.100%");
  EXPECT_EQ(expand_file_pattern(literal_file_pattern("/a%p%"), facts), "/a%p%");
  for (const char* bad : {"%", "%x", "%q", "%q{JOB", "%q{UNSET}"}) {
    EXPECT_THROW(expand_file_pattern(bad, facts), std::invalid_argument) << bad;
  }
}

TEST(FilePatterns, TheLaunchersRankWinsOverSlurms) {
  EXPECT_EQ(mpi_rank({{"SLURM_PROCID", "1"}, {"OMPI_COMM_WORLD_RANK", "5"}}), 5);
  EXPECT_EQ(mpi_rank({{"PMI_RANK", "none"}, {"SLURM_PROCID", "1"}}), 1);
  EXPECT_EQ(mpi_rank({{"PMI_ID", "2"}, {"RANK", "7"}}), 2);
  EXPECT_EQ(mpi_rank({{"PMI_RANK", "2"}, {"RANK", "7"}, {"TORCHELASTIC_RUN_ID", "none"}}), 7);
  EXPECT_EQ(mpi_rank({}), std::nullopt);
}

TEST(Rules, HaveConditionsAndChains) {
  const auto rules =
      parse_rules("\n Double_Destroy ( KIND = event-pool, max=2 ) : A<-1>::f <- {lambda#1} # why\n", "f");
  ASSERT_EQ(rules.size(), 1U);
  EXPECT_EQ(rules[0].type, FindingType::double_destroy);
  EXPECT_EQ(rules[0].kind, Kind::event_pool);
  EXPECT_EQ(rules[0].max, 2U);
  EXPECT_THAT(rules[0].chain, ElementsAre("A<-1>::f", "{lambda#1}"));
  EXPECT_EQ(rules[0].origin, "f:2");
}

TEST(Rules, AnErrorNamesItsLineAndCause) {
  using namespace std::string_literals;
  const std::pair<std::string, const char*> cases[] = {
      {"\nleek:f", "f:2: unknown type \"leek\"; the types are leak, "},
      {"leak(max=-1):f", "f:1: max takes a whole number, not \"-1\""},
      {"leak(max=1,max=2):f",
       "f:1: expected kind=KIND or max=N, or else size, when, anchor, not or wildcards, each at most once, not "
       "\"max=2\""},
      {"l\0e\0a\0k\0"s, "save it as UTF-8"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { parse_rules(bad.first, "f"); },
                testing::ThrowsMessage<OptionError>(testing::HasSubstr(bad.second)));
  }
}

TEST(Rules, PatternsAgreeWithRegularExpressions) {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text(1 + random() % 6, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  for (int i = 0; i < 5000; ++i) {
    const std::string pattern = (i % 2 == 0 ? "^" : "") + word("ab*") + (i % 4 < 2 ? "$" : "");
    const std::string text = word("ab");
    std::string expression;
    for (const char letter : pattern) expression += letter == '*' ? ".*" : std::string(1, letter);
    regex_t compiled;
    ASSERT_EQ(regcomp(&compiled, expression.c_str(), REG_EXTENDED | REG_NOSUB), 0);
    EXPECT_EQ(pattern_matches(pattern, text), regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0)
        << pattern << " on " << text;
    regfree(&compiled);
  }
}

}  // namespace
}  // namespace zeleak
