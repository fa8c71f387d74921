#include <gtest/gtest.h>

#include <map>
#include <random>

#include "sample_ledger.hpp"

namespace zeleak::ledger {
namespace {

TEST(Ledger, AgreesWithAPlainMapOverRandomCalls) {
  std::mt19937_64 random(1);
  SampleLedger ledger;
  std::map<std::uint64_t, std::uint64_t> live;
  for (int call = 1; call <= 200'000; ++call) {
    const std::uint64_t value = (1 + random() % 20'000) << 9;
    if (live.try_emplace(value, random() % 1000).second) {
      ledger.create_event(value, live[value]);
    } else {
      const bool succeeds = random() % 4 != 0;
      ASSERT_EQ(ledger.release_event(value, succeeds), State::live);
      if (succeeds) live.erase(value);
    }
    if (call % 20'000 != 0) continue;
    std::uint64_t bytes = 0;
    for (const auto& entry : live) bytes += entry.second;
    const Snapshot snapshot = read_snapshot(ledger.descriptor());
    ASSERT_EQ(snapshot.groups.size(), 1U);
    EXPECT_EQ(snapshot.groups[0].count, live.size());
    EXPECT_EQ(snapshot.groups[0].bytes, bytes);
  }
}

TEST(Ledger, RemembersTheLatestReleasesAndStopsGrowing) {
  constexpr std::uint64_t kBound = Objects::kShards * Objects::kHistory;
  constexpr std::uint64_t kStep = 4096;
  SampleLedger ledger;
  std::uint64_t count = 0;
  const auto churn = [&](std::uint64_t until) {
    while (count < until) {
      ledger.create_event(++count * kStep);
      ledger.release_event(count * kStep);
    }
    return ledger.region.header().blocks;
  };
  const std::uint32_t blocks = churn(2 * kBound);
  EXPECT_EQ(churn(3 * kBound), blocks);

  std::uint64_t remembered = 0;
  for (std::uint64_t age = 0; age < count; ++age) {
    const bool is_known = ledger.objects.find(Kind::event, (count - age) * kStep).state == State::dead;
    ASSERT_TRUE(is_known || age >= Objects::kHistory) << age;
    remembered += is_known ? 1 : 0;
  }
  EXPECT_LE(remembered, kBound);
}

TEST(Ledger, ARecordThatIsReleasedAgainIsRememberedAsLongAgain) {
  SampleLedger ledger;
  const auto churn = [&](std::uint64_t first, std::uint64_t count) {
    for (std::uint64_t value = first; value < first + count; ++value) {
      ledger.create_event(value);
      ledger.release_event(value);
    }
  };
  churn(1, Objects::kHistory);
  churn(1, 1);
  churn(100'000, Objects::kHistory - 1);
  EXPECT_EQ(ledger.objects.find(Kind::event, 1).state, State::dead);
  churn(200'000, Objects::kHistory);
  EXPECT_EQ(ledger.objects.find(Kind::event, 1).state, State::free);
}

TEST(Ledger, ALinkNeverNamesALaterObjectAtTheSameAddress) {
  SampleLedger ledger;
  const Link first = ledger.create_event(64);
  ledger.release_event(64);
  const Link second = ledger.create_event(64);
  EXPECT_TRUE(ledger.objects.is_gone(first));
  EXPECT_TRUE(ledger.objects.is_live(second));
}

TEST(Ledger, AnAddressIsReusedWhileItsReleaseIsWithTheDriver) {
  SampleLedger ledger;
  ledger.create_event(64, 1);
  const Found retiring = ledger.objects.retire(Kind::event, 64, {}, 0);
  ledger.create_event(64, 2);
  ledger.objects.settle(retiring.link, true);
  EXPECT_EQ(ledger.objects.find(Kind::event, 64).object.bytes, 2U);
  EXPECT_EQ(ledger.release_event(64), State::live);
  EXPECT_EQ(ledger.release_event(64), State::dead);
}

TEST(Ledger, IsRefusedWhereverItIsCutShort) {
  SampleLedger ledger;
  ledger.create_event(64);
  const std::string bytes = ledger.bytes();
  const auto read_first = [&](std::size_t size) {
    const auto file = os::Descriptor::in_memory("cut");
    os::write_all(file.get(), std::string_view(bytes).substr(0, size));
    return read_snapshot(file.get());
  };
  EXPECT_EQ(read_first(bytes.size()).groups.size(), 1U);
  for (std::size_t size = 0; size < bytes.size(); size += 509) {
    EXPECT_THROW(read_first(size), std::runtime_error) << size;
  }
}

TEST(Journal, AlwaysHasRoomForAGap) {
  SampleLedger ledger;
  for (int i = 0; i < 100; ++i) ledger.journal.note(NoteType::note, std::to_string(i));
  ledger.journal.note(NoteType::gap, "blind");
  EXPECT_EQ(read_snapshot(ledger.descriptor()).gaps, std::vector<std::string>{"blind"});
}

}  // namespace
}  // namespace zeleak::ledger
