#include "tracking/pools/block_map.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace zeleak::tracking {
namespace {

TEST(BlockMap, AgreesWithAPlainListUpToTheFirstOverlap) {
  struct Block {
    std::uint64_t start;
    std::uint64_t bytes;
    ledger::Link link;
  };
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    BlockMap map;
    std::vector<Block> live;
    for (std::uint32_t step = 1;; ++step) {
      const Block block{1 + random() % 40, 1 + random() % 8, {step, 1}};
      const auto same = std::ranges::find(live, block.start, &Block::start);
      if (random() % 4 != 0) {
        ASSERT_EQ(map.remove(block.start), same != live.end() ? same->link : ledger::Link{}) << seed;
        if (same != live.end()) live.erase(same);
        continue;
      }
      const auto meets = [&](const Block& other) {
        return other.start < block.start + block.bytes && block.start < other.start + other.bytes;
      };
      const bool overlaps = std::ranges::any_of(live, meets);
      if (overlaps && step < 500) continue;
      const auto [link, overlapped] = map.add(block.start, block.bytes);
      link = block.link;
      ASSERT_EQ(static_cast<bool>(overlapped), overlaps) << seed;
      if (overlaps) {
        const auto other = std::ranges::find(live, overlapped, &Block::link);
        ASSERT_TRUE(other != live.end() && meets(*other)) << seed;
        EXPECT_EQ(map.entries().size(), live.size() + 1) << seed;
        break;
      }
      live.push_back(block);
    }
  }
}

TEST(BlockMap, SeesAnOverlapEachTimeThatTheBlockComesBack) {
  BlockMap map;
  map.add(100, 50).link = {1, 1};
  for (int i = 0; i < 3; ++i) {
    const auto [link, overlapped] = map.add(120, 10);
    link = {2, 1};
    EXPECT_EQ(overlapped.record, 1U);
    EXPECT_EQ(map.remove(120).record, 2U);
  }
}

TEST(BlockMap, StaysSmallAsAddressesMoveOn) {
  BlockMap map;
  for (std::uint64_t block = 16; block < 160'000; block += 16) {
    map.add(block, 16).link = {1, 1};
    map.remove(block);
  }
  EXPECT_LE(map.entries().size(), 1024U);
}

}  // namespace
}  // namespace zeleak::tracking
