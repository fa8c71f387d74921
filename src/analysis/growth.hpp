// The rules that tell growth from warm-up, churn and sawteeth, as docs/long-running.md states them.
#pragma once

#include <cstdint>
#include <span>

#include "ledger/format.hpp"

namespace zeleak {

inline constexpr std::uint64_t kShortestGrowthMilliseconds = 2000;

// One site, as `zeleak run` has sampled it. The spans are of one length, which may be 0.
struct Samples {
  std::span<const std::uint64_t> milliseconds;
  std::span<const std::uint64_t> progress;
  std::span<const std::uint64_t> counts;
  std::span<const std::uint64_t> bytes;
};

// By the clock alone: the count rises steadily until the end of the run.
bool keeps_rising(const Samples& samples);

// By the program's calls, of which `end` has all.
bool is_growing(const ledger::Trend& trend, const ledger::Calls& end, const Samples& samples = {});

}  // namespace zeleak
