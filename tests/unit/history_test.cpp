// The rule of growth by the clock, and the timeline, driven by recorded samples.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "analysis/history.hpp"

namespace zeleak {
namespace {

using Curve = std::function<std::uint64_t(std::uint64_t milliseconds)>;

ledger::Snapshot holding(std::uint64_t events) {
  ledger::Snapshot snapshot;
  snapshot.stacks[0];
  if (events != 0) {
    snapshot.groups.push_back({.function = FunctionId::zeEventCreate, .kind = Kind::event, .count = events});
  }
  return snapshot;
}

// Samples come every 50 to 70 ms, as a busy machine gives them.
Report sampled(std::uint64_t milliseconds, const Curve& curve, unsigned seed) {
  std::mt19937 random(seed);
  History history;
  for (std::uint64_t now = 0; now <= milliseconds; now += 50 + random() % 21) {
    ledger::Snapshot snapshot = holding(curve(now));
    snapshot.counters.clock.commands = now;
    history.add(now, snapshot);
    EXPECT_LE(history.samples_held(), History::kMaxSamples);
  }
  Report report{.processes = {Process{}}};
  Symbolizer symbolizer(Options{});
  history.annotate(report, holding(0), symbolizer);
  return report;
}

constexpr unsigned kSeeds = 20;

// With how many of the seeds it is named.
unsigned named(std::uint64_t milliseconds, const Curve& curve) {
  unsigned count = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) count += sampled(milliseconds, curve, seed).findings.empty() ? 0U : 1U;
  return count;
}

TEST(Growth, ACacheThatIsEmptiedAtExit) {
  const Curve cache = [](auto t) { return t <= 4000 ? t : 0; };
  EXPECT_EQ(named(4200, cache), kSeeds);
  const Report report = sampled(4200, cache, 0);
  const Finding& finding = report.findings.at(0);
  EXPECT_EQ(std::pair(finding.type, finding.function), std::pair(FindingType::growth, std::string("zeEventCreate")));
  EXPECT_NEAR(static_cast<double>(finding.amount.count), 4000, 70);
  EXPECT_EQ(report.processes[0].peak, finding.amount);
}

TEST(Growth, BelowNoiseOrASawtoothOrAfterALargeStart) {
  std::mt19937 noise(1);
  EXPECT_EQ(named(10'000, [&](auto t) { return t + noise() % 300; }), kSeeds);
  EXPECT_EQ(named(10'000, [](auto t) { return t + t % 500; }), kSeeds);
  EXPECT_EQ(named(10'000, [](auto t) { return t < 300 ? 1 : 50'000 + t; }), kSeeds);
}

TEST(Growth, OfOneObjectAMinuteOverHours) {
  EXPECT_EQ(sampled(
                3 * 3600'000, [](auto t) { return t / 60'000; }, 0)
                .findings.size(),
            1U);
}

TEST(Growth, NeedsTwoSeconds) {
  EXPECT_EQ(named(1900, std::identity()), 0U);
  EXPECT_EQ(named(2200, std::identity()), kSeeds);
}

TEST(NoGrowth, InWarmUpThatLevelsOff) {
  for (const std::uint64_t end : {500U, 2500U, 7000U}) {
    EXPECT_EQ(named(10'000, [&](auto t) { return std::min(t, end); }), 0U) << end;
  }
  for (const double pace : {500.0, 3000.0}) {
    const auto saturating = [&](auto t) { return std::llround(1e5 * -std::expm1(-static_cast<double>(t) / pace)); };
    EXPECT_EQ(named(10'000, saturating), 0U) << pace;
  }
}

TEST(NoGrowth, InASteadyPool) {
  EXPECT_EQ(named(10'000, [](auto /*t*/) { return 256; }), 0U);
}

TEST(NoGrowth, InASawtooth) {
  for (const std::uint64_t period : {100U, 333U, 1000U, 2500U, 3000U, 4000U}) {
    EXPECT_EQ(named(10'000, [&](auto t) { return t % period; }), 0U) << period;
  }
}

TEST(NoGrowth, InChurn) {
  std::mt19937 noise(1);
  EXPECT_EQ(named(4000, [&](auto /*t*/) { return noise() % 1000; }), 0U);
  EXPECT_EQ(named(60'000, [&](auto /*t*/) { return 1000 + noise() % 10; }), 0U);
}

TEST(NoGrowth, InAPhaseThatEndedLongAgo) {
  EXPECT_EQ(named(20'000, [](auto t) { return t < 4000 ? t : 0; }), 0U);
}

TEST(History, KeepsAShortPeakOfALongRun) {
  const Report report = sampled(
      600'000, [](auto t) { return t / 100 == 12 ? 999 : 1; }, 0);
  EXPECT_EQ(report.processes[0].peak, (Amount{999, 0}));
  EXPECT_GT(report.processes[0].timeline.back().milliseconds, 590'000U);
}

}  // namespace
}  // namespace zeleak
