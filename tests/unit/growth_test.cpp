// Shapes of memory use, model-labelled as growing or not, and judged by the program's calls alone.
#include "analysis/growth.hpp"

#include <cmath>
#include <random>

#include "tracked_calls.hpp"

namespace zeleak::tracking {
namespace {

// Numbers that differ with the seed, from 0 to 1.
using Random = std::function<double()>;

enum class OtherWork : std::uint8_t { none, events, copies };

struct Shape {
  const char* name;
  bool grows;
  // How many allocations one site has at each point of the run, from 0 to 1, and how large a new one is.
  std::function<double(double t, const Random&)> count;
  std::function<double(double t, const Random&)> bytes = {};  // with this, one is replaced at each step
  OtherWork other_work = OtherWork::events;
};

std::vector<Shape> shapes() {
  const auto one = [](auto, auto) { return 1; };
  return {
      {"steady", true, [](auto t, auto) { return 200 * t; }},
      {"slow", true, [](auto t, auto) { return 25 * t; }},
      {"under noise", true, [](auto t, auto random) { return 200 * t + 10 * random(); }},
      {"under a sawtooth", true, [](auto t, auto) { return 200 * t + 400 * std::fmod(t, 0.05); }},
      {"after a large start", true, [](auto t, auto) { return 100 + 100 * t; }},
      {"ever faster", true, [](auto t, auto) { return 300 * t * t; }},
      {"three bursts", true, [](auto t, auto) { return 30 * std::floor(1 + 2.99 * t); }},
      {"five bursts", true, [](auto t, auto) { return 10 * std::floor(1 + 4.5 * t); }},
      {"among copies", true, [](auto t, auto) { return 200 * t; }, {}, OtherWork::copies},
      {"a larger buffer", true, one, [](auto t, auto) { return 1e6 * t; }, OtherWork::none},
      {"a buffer that is larger by a share", true, one, [](auto t, auto) { return 1e3 * std::exp(12 * t); }},

      {"allocate, use and free", false, [](auto t, auto) { return 200 * t; }, {}, OtherWork::none},
      {"a steady pool", false, [](auto, auto) { return 50; }},
      {"a model that loads and then serves", false, [](auto t, auto) { return std::min(100.0, 200 * t); }},
      {"a cache that levels off", false, [](auto t, auto) { return 100 * -std::expm1(-5 * t); }},
      {"warm-up and then noise", false, [](auto t, auto random) { return std::min(100.0, 250 * t) + 8 * random(); }},
      {"a sawtooth", false, [](auto t, auto) { return 400 * std::fmod(t, 0.21); }},
      {"two teeth, the second higher", false, [](auto t, auto) { return 200 * (t < 0.3 ? t : t - 0.3); }},
      {"two phases", false, [](auto t, auto) { return t < 0.9 ? 30 : 60; }},
      {"churn", false, [](auto, auto random) { return 30 * random(); }},
      {"a phase that is over", false, [](auto t, auto) { return t < 0.4 ? 200 * t : 0; }},
      {"a few", false, [](auto t, auto) { return 15 * t; }},
      {"a buffer whose size drifts", false, one, [](auto t, auto) { return 1e8 * (1 + 6e-5 * t); }},
      {"a drift after a warm-up", false, one, [](auto t, auto) { return 1e8 * std::min(1 + 6e-5 * t, 10 * t); }},
      {"buffers of any size", false, one, [](auto, auto random) { return 1e6 * random(); }},
      {"a buffer that grows up to a limit", false, one, [](auto t, auto) { return 1e6 * std::min(t, 0.5); }},
      {"a sweep over sizes that double", false, one, [](auto t, auto) { return std::exp2(std::floor(24 * t)); }},
  };
}

class Shapes : public TrackedCalls {
 protected:
  bool is_called_growth(const Shape& shape, unsigned seed) {
    restart({.check_uses = true, .follows_growth = true});
    context();
    pool();
    const W stream = create(FunctionId::zeCommandListCreateImmediate, {kContext, 0, 0, kOut}, 0x4000);
    std::mt19937 engine(seed);
    const Random random = [&] { return std::generate_canonical<double, 32>(engine); };
    const unsigned steps = 100 + 97 * seed;
    W held = 0;
    for (unsigned step = 1; step <= steps; ++step) {
      const double t = static_cast<double>(step) / steps;
      const auto wanted = static_cast<W>(shape.count(t, random));
      line = 1;
      while (held > (shape.bytes ? 0 : wanted)) call(FunctionId::zeMemFree, {kContext, held-- << 32});
      while (held < wanted) memory(++held << 32, shape.bytes ? 1 + static_cast<W>(shape.bytes(t, random)) : 64);
      line = 2;
      for (int i = 0; i < 6; ++i) {
        if (shape.other_work == OtherWork::events) destroy(event(0x3000));
        if (shape.other_work == OtherWork::copies) {
          call(FunctionId::zeCommandListAppendMemoryCopy, {stream, 8, 16, 1, 0, 0, 0});
        }
      }
    }
    const ledger::Snapshot end = past();
    return std::ranges::any_of(end.trends,
                               [&](const ledger::Trend& trend) { return is_growing(trend, end.counters.clock); });
  }
};
INSTANTIATE_TEST_SUITE_P(, Shapes, testing::Values(PathTaken::fast_where_it_can), name_of_path);

TEST_P(Shapes, GetTheirLabelsAtEveryLength) {
  for (const Shape& shape : shapes()) {
    for (unsigned seed = 0; seed < 6; ++seed) {
      EXPECT_EQ(is_called_growth(shape, seed), shape.grows) << shape.name << ' ' << seed;
    }
  }
}

}  // namespace
}  // namespace zeleak::tracking
