// The parts of the simulator's memory that a whole program does not reach.
#include <gtest/gtest.h>

#include <random>

#include "simulator/memory/arena.hpp"
#include "simulator/memory/pattern.hpp"

namespace zesim {
namespace {

TEST(WrittenBytes, AgreeWithAPlainModel) {
  constexpr std::size_t kSize = 300;
  std::mt19937 random(1);
  WrittenBytes written(kSize);
  std::vector<bool> model(kSize);
  const auto range = [&] { return std::minmax({random() % (kSize + 1), random() % (kSize + 1)}); };
  for (int step = 0; step < 5000; ++step) {
    const bool value = random() % 2 == 0;
    const auto [from, to] = range();
    written.assign(from, to, value);
    for (std::size_t i = from; i < to; ++i) model[i] = value;
    const auto [first, last] = range();
    std::size_t expected = first;
    while (expected < last && model[expected] == value) ++expected;
    ASSERT_EQ(written.find(first, last, !value), expected) << step;
  }
}

TEST(Arena, WrapsAroundWhatIsLiveAndRevealsIt) {
  Arena arena(std::size_t{32} << 20, Arena::Visibility::hidden);
  std::mt19937 random(2);
  std::vector<Extent> live;
  int wraps = 0;
  for (std::uintptr_t latest = 0; wraps < 20;) {
    const std::size_t alignment = std::size_t{1} << (random() % 19);
    const Extent made = arena.take(2 + random() % (random() % 8 == 0 ? 3'000'000 : 6000), alignment).value();
    wraps += made.begin < std::exchange(latest, made.begin) ? 1 : 0;
    ASSERT_EQ(made.begin % alignment, 0U);
    for (const Extent& other : live) {
      ASSERT_TRUE(other.outer_end() <= made.outer_begin() || made.outer_end() <= other.outer_begin());
    }
    ASSERT_EQ(*reinterpret_cast<std::uint16_t*>(made.begin + made.shift), kPattern);
    *bytes_at(made.end() - 1 + made.shift) = static_cast<char>(made.size);
    live.push_back(made);
    if (live.size() < 6) continue;
    std::swap(live[random() % live.size()], live.back());
    ASSERT_TRUE(arena.give_back(live.back().begin));
    live.pop_back();
  }
  EXPECT_FALSE(arena.take(std::size_t{32} << 20, 1));
  arena.reveal();
  for (const Extent& each : live) EXPECT_EQ(*bytes_at(each.end() - 1), static_cast<char>(each.size));
}

}  // namespace
}  // namespace zesim
