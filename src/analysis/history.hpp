// What a running process held over time, and which of its sites kept growing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "analysis/findings.hpp"
#include "ledger/read/snapshot.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {

// Holds at most kMaxSamples for each site. When they are used up, neighbours are merged, so that the whole run is
// always covered. A site keeps the lower of two, since the rules look at floors, and the timeline keeps the higher.
class History {
 public:
  static constexpr std::size_t kMaxSamples = 256;

  // The snapshot must have the extent `memory`.
  void add(std::uint64_t milliseconds, const ledger::Snapshot& snapshot);
  // When the process was first seen to have ended.
  void note_end(std::uint64_t milliseconds) { end_ = end_.value_or(milliseconds); }

  // Adds the timeline and the `growth` findings to the report of the process's last snapshot, which has its past.
  void annotate(Report& report, const ledger::Snapshot& last, Symbolizer& symbolizer) const;

  [[nodiscard]] std::size_t samples_held() const { return samples_.size(); }

 private:
  // By function, kind, stack and pool. The higher layers come first, so that a finding follows the one that holds it.
  using Key = std::tuple<FunctionId, Kind, ledger::Ref, ledger::Ref>;
  template <class Value>
  using BySite = std::map<Key, Value, std::greater<>>;

  struct SampledSite {
    ledger::StoredStack frames;
    std::vector<std::uint64_t> counts;  // these two have one for each sample
    std::vector<std::uint64_t> bytes;
    Amount peak;
    std::string pool;
    bool by_runtime = false;
    bool is_reserve = false;
  };

  struct Sample {
    Moment moment;
    std::uint64_t progress = 0;
    BySite<std::uint64_t> bytes;  // of its largest users of memory
  };

  struct User {
    ledger::MemoryUse use;
    ledger::StoredStack frames;
    std::string pool;
  };

  static Sample sample_of(std::uint64_t milliseconds, const ledger::Snapshot& snapshot, BySite<User>& users);
  static void merge(Sample& sample, const Sample& later);
  void halve();
  void add_timeline(Process& process, const ledger::Snapshot& last, Symbolizer& symbolizer) const;
  [[nodiscard]] BySite<SampledSite> growing_sites(const ledger::Snapshot& last) const;

  std::vector<Sample> samples_;
  BySite<SampledSite> sites_;
  BySite<User> users_;
  std::uint64_t samples_per_moment_ = 1;
  std::uint64_t samples_in_last_ = 0;
  std::optional<std::uint64_t> end_;
};

}  // namespace zeleak
