#include <gmock/gmock.h>

#include "analysis/comparison.hpp"
#include "analysis/merger.hpp"
#include "analysis/sites.hpp"
#include "analysis/suppressions.hpp"
#include "linker/loaded_objects.hpp"
#include "os/unicode.hpp"
#include "symbols/names.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {
namespace {

using testing::EndsWith;

Finding leak_in(const std::string& function, unsigned line, std::uint64_t count = 1) {
  return {
      .type = FindingType::leak,
      .kind = Kind::event,
      .function = "zeEventCreate",
      .amount = {count, 0},
      .stack = {{"urEventCreate", "", 0, "/lib/libur_loader.so.0", 64}, {function, "/src/app.cpp", line, "/app", line}},
      .shares = {{0, count}}};
}

TEST(Names, LoseWhatTheCompilerAdded) {
  EXPECT_EQ(demangled("_ZN5Cache4growEi.constprop.0.cold"), "Cache::grow(int)");
  EXPECT_EQ(demangled("fill.isra.0"), "fill");
  EXPECT_EQ(demangled("memcpy@@GLIBC_2.14"), "memcpy");
  EXPECT_EQ(demangled("_Znonsense"), "_Znonsense");
}

TEST(Names, AreShortenedOnlyWhereTheyFloodTheLine) {
  EXPECT_EQ(short_name("leakBig(sycl::_V1::queue&)"), "leakBig(sycl::queue&)");
  EXPECT_EQ(short_name("Box<" + std::string(80, 'T') + ">::operator<<(int)"), "Box<...>::operator<<(int)");
}

TEST(Names, AreBareOfAllThatARebuildMayChange) {
  EXPECT_EQ(bare_name("void ns::(anonymous namespace)::fill<int, 3>(char const*) const"), "ns::fill");
  EXPECT_EQ(bare_name("main::{lambda(int)#2}::operator()(int) const"), "main::{lambda}::operator()");
}

TEST(Text, KeepsValidCharactersAndEscapesTheRest) {
  EXPECT_EQ(valid_utf8("caf\xc3\xa9 \xff \xc0\x80 \xed\xa0\x80"), "caf\xc3\xa9 \\xff \\xc0\\x80 \\xed\\xa0\\x80");
  EXPECT_EQ(printable("\x1b[2J\n\xc2\x9b"), "\\x1b[2J\\x0a\\xc2\\x9b");
}

// Stored baselines and SARIF viewers match by this value.
TEST(Fingerprints, NeverChange) { EXPECT_EQ(fingerprint(leak_in("Cache::grow()", 1)), "ea269605e243e580"); }

TEST(Fingerprints, RestOnTheUsersInnermostFunction) {
  Finding rebuilt = leak_in("Cache::grow(int)", 99);
  rebuilt.stack.erase(rebuilt.stack.begin());
  rebuilt.stack.push_back({"main"});
  EXPECT_EQ(fingerprint(rebuilt), fingerprint(leak_in("Cache::grow()", 1)));
  EXPECT_NE(fingerprint(rebuilt), fingerprint(leak_in("Cache::shrink()", 1)));
}

TEST(Merging, KeepsOneFindingForEachSiteWorstFirst) {
  Merger merger;
  for (int rank = 0; rank < 3; ++rank) {
    merger.add({.processes = {Process{.rank = rank}}, .findings = {leak_in("f", 1), leak_in("f", 2, 10)}});
  }
  const Report report = std::move(merger).finish();
  ASSERT_EQ(report.findings.size(), 2U);
  EXPECT_EQ(report.findings[0].amount.count, 30U);
  EXPECT_EQ(report.findings[1].shares.back().process, 2U);
}

TEST(GeneratedRules, SilenceFindingsWithAnyNames) {
  for (const char* name : {"", "other", "^a", "#a", " ^a", "a #b", "a <- b", "a\nb", "a$"}) {
    Finding in_module = leak_in("", 1);
    in_module.stack.back().module = name;
    for (Finding finding : {leak_in(name, 1), in_module}) {
      finding.function = name;
      Report report{.findings = {finding}};
      apply_rules(report, parse_rules(rules_that_silence(report).at(0).text, "generated"));
      EXPECT_TRUE(report.findings[0].is_suppressed()) << name;
    }
  }
}

TEST(Gains, FollowASiteWhoseLineMoved) {
  const auto grown = gains({leak_in("f", 1, 5), leak_in("g", 2, 5)}, {leak_in("f", 7, 8), leak_in("g", 2, 4)});
  ASSERT_EQ(grown.size(), 1U);
  EXPECT_EQ(grown[0].amount.count, 3U);
}

[[gnu::noinline]] std::uintptr_t here() { return reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)); }

TEST(Symbolizer, LooksUpEachAddressOnce) {
  std::vector<ledger::ModuleFile> files;
  const std::array addresses{here(), here()};
  constexpr unsigned kLine = __LINE__ - 1;
  std::vector<ledger::ModuleFrame> frames;
  linker::for_each_loaded_object([&](const linker::LoadedObject& object) {
    if (!object.contains(addresses[0])) return;
    files.push_back({"/proc/self/exe", std::string(object.build_id)});
    for (const std::uintptr_t address : addresses) frames.push_back({0, address - object.base});
  });

  Symbolizer symbolizer(Options{});
  for (int i = 0; i < 1000; ++i) {
    const Stack stack = symbolizer.resolve({frames}, files, "");
    ASSERT_EQ(stack.size(), 2U);
    ASSERT_THAT(stack[0].file.str(), EndsWith("analysis_test.cpp"));
    ASSERT_EQ(stack[0].line, kLine);
  }
  EXPECT_EQ(symbolizer.addresses_looked_up(), 2U);
}

}  // namespace
}  // namespace zeleak
