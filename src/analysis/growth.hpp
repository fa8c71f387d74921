// The rule that tells growth from warm-up, churn and sawteeth, as docs/long-running.md states it.
#pragma once

#include <cstdint>
#include <span>

#include "ledger/format.hpp"

namespace zeleak {

// One site, as `zeleak run` has sampled it. The spans are of one length, which may be 0.
struct Samples {
  std::span<const std::uint64_t> milliseconds;
  std::span<const std::uint64_t> progress;
  std::span<const std::uint64_t> counts;
  std::span<const std::uint64_t> bytes;
};

// Both look for the same shape. This one goes by time, and needs no trend.
bool is_growing(const Samples& samples);

// By the program's calls, of which `end` has all.
bool is_growing(const ledger::Trend& trend, const ledger::Calls& end, const Samples& samples = {});

}  // namespace zeleak
