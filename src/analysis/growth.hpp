// What a running process held over time, and which of its sites kept growing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "analysis/findings.hpp"
#include "ledger/snapshot.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {

inline constexpr std::uint64_t kShortestGrowthMilliseconds = 2000;

// The rule, as docs/long-running.md states it. `counts` are a site's live objects at `times`, which ascend.
bool keeps_rising(std::span<const std::uint64_t> times, std::span<const std::uint64_t> counts);

// Holds at most kMaxSamples for each site. When they are used up, neighbours are merged, so that the whole run is
// always covered. A site keeps the lower of two, since the rule looks at floors, and the total keeps the higher.
class History {
 public:
  static constexpr std::size_t kMaxSamples = 256;

  void add(std::uint64_t milliseconds, const ledger::Snapshot& snapshot);

  // Adds the timeline, the peak and the `growth` findings to the report of the process's last snapshot.
  void annotate(Report& report, const ledger::Snapshot& last, Symbolizer& symbolizer) const;

  [[nodiscard]] std::size_t samples_held() const { return timeline_.size(); }

 private:
  struct Site {
    ledger::StoredStack frames;
    std::vector<std::uint64_t> counts;  // one for each moment of the timeline
    Amount peak;
    std::string pool;
    bool by_runtime = false;
    bool is_reserve = false;
  };

  void halve();

  std::vector<Moment> timeline_;
  // By function, kind, stack and pool. The higher layers come first, so that a finding follows the one that holds it.
  std::map<std::tuple<FunctionId, Kind, std::pair<ledger::Ref, ledger::Ref>, ledger::Ref>, Site, std::greater<>> sites_;
  std::uint64_t samples_per_moment_ = 1;
  std::uint64_t samples_in_last_ = 0;
};

}  // namespace zeleak
