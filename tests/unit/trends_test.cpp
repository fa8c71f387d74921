// What the threads count by themselves must add up to the trend that one count for all would give.
#include <deque>
#include <random>

#include "analysis/growth.hpp"
#include "tracked_calls.hpp"

namespace zeleak::tracking {
namespace {

class SharedSites : public TrackedCalls {
 protected:
  static constexpr ledger::Object kBuffer{.bytes = 64, .kind = Kind::memory};
  static constexpr ledger::Object kOther{.kind = Kind::event};

  ThreadTrends& start_thread() { return threads.emplace_back(writer->trends, writer->take_counters(this).clock); }

  static void churn(ThreadTrends& thread, const ledger::Object& object, int times) {
    for (int i = 0; i < times; ++i) {
      thread.note_created(object);
      thread.note_released(object);
    }
  }

  bool grows() {
    const ledger::Snapshot end = past();
    return std::ranges::any_of(end.trends, [&](const auto& trend) { return is_growing(trend, end.counters.clock); });
  }

  std::deque<ThreadTrends> threads;
};
INSTANTIATE_TEST_SUITE_P(, SharedSites, testing::Values(PathTaken::slow), name_of_path);

TEST_P(SharedSites, OfOneThreadHaveTheExactFloorOfEachWindow) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    restart({});
    ThreadTrends& thread = start_thread();
    std::mt19937 random(seed);
    std::vector<std::uint64_t> held_after = {0};  // each create
    std::uint64_t held = 0;
    while (held_after.size() < 20'000) {
      const std::uint64_t wanted = held_after.size() / 1000 + random() % (1 + 5 * seed);
      for (; held > wanted; --held) thread.note_released(kBuffer);
      for (; held <= wanted; held_after.push_back(++held)) thread.note_created(kBuffer);
    }

    const ledger::Snapshot end = past();
    const ledger::Trend& trend = end.trends.at(0);
    EXPECT_EQ(end.counters.clock.creates, held_after.size() - 1);
    const auto highest = std::ranges::max_element(held_after);
    EXPECT_EQ(trend.highest.count, *highest);
    EXPECT_EQ(trend.highest_at.count, static_cast<std::uint64_t>(highest - held_after.begin()));
    std::size_t start = trend.windows.front().calls.progress();
    for (const auto* window = trend.windows.begin(); start < held_after.size(); ++window, start += trend.width) {
      const auto points = std::span(held_after).subspan(start, std::min(trend.width, held_after.size() - start));
      EXPECT_EQ(window->calls.progress(), start) << seed;
      EXPECT_EQ(window->floor.count, std::ranges::min(points)) << seed;
      EXPECT_EQ(window->floor.bytes, std::ranges::min(points) * kBuffer.bytes) << seed;
    }
  }
}

TEST_P(SharedSites, GrowAfterAnyNumberHaveRisenBriefly) {
  ThreadTrends& thread = start_thread();
  for (W site = 1; site <= 6000; ++site) {
    const ledger::Object object{.bytes = 64, .stack = writer->journal.stack({&site, 1}), .kind = Kind::memory};
    for (int i = 0; i < 5; ++i) thread.note_created(object);
    for (int i = 0; i < 5; ++i) thread.note_released(object);
  }
  EXPECT_FALSE(grows());
  for (int i = 0; i < 500; ++i) {
    thread.note_created(kBuffer);
    churn(thread, kOther, 3);
  }
  EXPECT_TRUE(grows());
}

TEST_P(SharedSites, GrowOnlyIfThreadsThatComeOneAfterAnotherKeepSomething) {
  for (const bool keeps : {false, true}) {
    for (const bool ends : {false, true}) {
      restart({});
      for (int i = 0; i < 64; ++i) {
        ThreadTrends& thread = start_thread();
        churn(thread, kBuffer, 300);
        if (keeps) thread.note_created(kBuffer);
        if (ends) thread.end_thread();
      }
      EXPECT_EQ(grows(), keeps) << ends;
    }
  }
}

TEST_P(SharedSites, GrowOnlyIfTheThreadThatReleasesFallsBehind) {
  for (const bool falls_behind : {false, true}) {
    for (const bool creates_too : {false, true}) {
      restart({});
      ThreadTrends& producer = start_thread();
      ThreadTrends& consumer = start_thread();
      for (int step = 0; step < 3000; ++step) {
        producer.note_created(kBuffer);
        churn(consumer, creates_too ? kBuffer : kOther, 3);
        if (!falls_behind || step % 10 != 0) consumer.note_released(kBuffer);
      }
      EXPECT_EQ(grows(), falls_behind) << creates_too;
    }
  }
}

}  // namespace
}  // namespace zeleak::tracking
