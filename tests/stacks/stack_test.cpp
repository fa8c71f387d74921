#include <dlfcn.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <random>
#include <set>
#include <thread>

#include "call_graph.hpp"

namespace {

using zeleak::linker::UnloadWatch;
using zeleak::stack::StackCache;

// Chains that are mostly small changes of one another, each taken many times in random order.
void wander(Checker& checker, unsigned seed, Shape last_shape, std::size_t visits = 4000) {
  std::mt19937 random(seed);
  const auto any_step = [&] {
    return Step{static_cast<Shape>(random() % (static_cast<unsigned>(last_shape) + 1)), random() % 4};
  };
  std::vector<std::vector<Step>> chains(1, std::vector<Step>(1 + random() % 24));
  std::ranges::generate(chains.front(), any_step);
  while (chains.size() < 200) {
    std::vector<Step> chain = chains[random() % chains.size()];
    Step& step = chain[random() % chain.size()];
    // A swap keeps the innermost frame where it was, with other frames above it.
    if (random() % 2 == 0) {
      std::swap(step, chain[random() % chain.size()]);
    } else {
      step = any_step();
    }
    chains.push_back(std::move(chain));
  }
  for (std::size_t i = 0; i < visits; ++i) descend(chains[random() % chains.size()], checker);
}

void expect_right(const Checker& checker, double least_recognised) {
  EXPECT_EQ(checker.wrong, 0U);
  EXPECT_GE(static_cast<double>(checker.recognised), least_recognised * static_cast<double>(checker.checked));
}

class Seeded : public testing::TestWithParam<unsigned> {};
INSTANTIATE_TEST_SUITE_P(Stacks, Seeded, testing::Range(1U, 7U));

TEST_P(Seeded, CompiledFramesAreRightAndTakeTheFastPath) {
  for (const std::size_t depth : {1U, 5U, 64U}) {
    Checker checker(depth);
    wander(checker, GetParam(), Shape::realigned_with_alloca);
    expect_right(checker, 0.9);
  }
}

TEST_P(Seeded, FibersWhoseStacksComeAndGo) {
  Checker checker;
  wander(checker, GetParam(), Shape::fiber, 2000);
  expect_right(checker, 0.5);
}

TEST_P(Seeded, SignalHandlersOnAnAlternateStack) {
  Checker checker;
  wander(checker, GetParam(), Shape::signal_on_alternate_stack, 2000);
  EXPECT_EQ(checker.wrong, 0U);
}

TEST(Stacks, GoOnPastASignalFrame) {
  const std::array<Step, 2> steps{{{Shape::recursive, 3}, {Shape::signal_on_alternate_stack, 0}}};
  Checker plain;
  Checker interrupted;
  descend(std::span(steps).first(1), plain);
  descend(steps, interrupted);
  expect_right(interrupted, 0);
  EXPECT_GT(interrupted.deepest, plain.deepest);
}

TEST(Stacks, ThreadsThatExitAndLeaveTheirStacksToOthers) {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* checker) { wander(*static_cast<Checker*>(checker), 0, Shape::fiber, 400); });
  for (unsigned seed = 0; seed < 8; ++seed) {
    Checker checker;
    std::thread([&] {
      pthread_setspecific(key, &checker);
      wander(checker, seed, Shape::realigned_with_alloca, 400);
    }).join();
    EXPECT_EQ(checker.checked, 800U);
    expect_right(checker, 0.3);
  }
}

TEST(Stacks, ALibraryIsUnloadedAndAnotherTakesItsAddress) {
  Checker checker;
  std::set<void*> addresses;
  for (const char* path : {SMALL_FRAME, SMALL_FRAME, LARGE_FRAME, SMALL_FRAME}) {
    void* library = dlopen(path, RTLD_NOW);
    void* function = dlsym(library, "call_back");
    ASSERT_NE(function, nullptr);
    addresses.insert(function);
    const std::size_t before = checker.recognised;
    for (const std::size_t end = checker.checked + 3; checker.checked < end;) {
      reinterpret_cast<void (*)(void (*)(void*), void*)>(function)(
          [](void* argument) { static_cast<Checker*>(argument)->check(); }, &checker);
    }
    // The same addresses may now be another module's, so the first call must have been learnt anew.
    EXPECT_EQ(checker.recognised - before, 2U);
    UnloadWatch::closing();
    dlclose(library);
    UnloadWatch::closed();
  }
  EXPECT_EQ(addresses.size(), 1U);
  EXPECT_EQ(checker.wrong, 0U);
}

TEST(Stacks, TheCacheIsBoundedAndStaysRightWhenItStartsAfresh) {
  Checker checker;
  std::size_t most = 0;
  std::vector<Step> steps(15);
  for (std::size_t path = 0; path < 3 * StackCache::kMaxPaths; ++path) {
    for (std::size_t bit = 0; bit < steps.size(); ++bit) {
      steps[bit] = {(path >> bit) % 2 == 0 ? Shape::small : Shape::frame_pointer, 0};
    }
    descend(steps, checker);
    most = std::max(most, checker.cache.reads_held());
  }
  EXPECT_LE(most, StackCache::kMaxReads);
  EXPECT_GT(most, StackCache::kMaxReads / 2);
  EXPECT_EQ(checker.wrong, 0U);
}

}  // namespace
