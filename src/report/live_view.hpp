// What `zeleak watch` shows: the latest few reports of running processes, turned into lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/findings.hpp"
#include "ledger/read/snapshot.hpp"

namespace zeleak {

class LiveView {
 public:
  // `report` is that of all the snapshots together.
  void update(double seconds, std::span<const ledger::Snapshot> snapshots, const Report& report);

  // At most `rows` lines. With `plain`, only ASCII is used for the trends.
  [[nodiscard]] std::vector<std::string> lines(std::size_t rows, bool plain) const;

 private:
  static constexpr std::size_t kTrendLength = 12;

  struct WatchedSite {
    std::string what;
    Amount live;
    bool held = false;
    std::deque<std::uint64_t> counts;  // one for each of times_
  };

  [[nodiscard]] double growth_per_second(const WatchedSite& site) const;
  [[nodiscard]] std::string line_of(const WatchedSite& site, bool plain) const;

  std::string title_;
  std::vector<std::string> totals_;
  std::deque<double> times_;
  std::map<std::string, WatchedSite> sites_;
};

// The longest start of valid UTF-8 text that takes at most `columns` cells.
std::string fitted(const std::string& text, std::size_t columns);

}  // namespace zeleak
