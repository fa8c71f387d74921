// The bytes that one command has touched.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace zesim {

struct Interval {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] bool overlaps(const Interval& other) const { return begin < other.end && other.begin < end; }
  auto operator<=>(const Interval&) const = default;  // NOLINT(modernize-use-nullptr): it has no pointer
};

// Sorts them, and joins those that overlap or meet.
inline void normalize(std::vector<Interval>& intervals) {
  std::ranges::sort(intervals);
  std::vector<Interval> joined;
  for (const Interval& each : intervals) {
    if (joined.empty() || joined.back().end < each.begin) joined.push_back(each);
    joined.back().end = std::max(joined.back().end, each.end);
  }
  intervals = std::move(joined);
}

// A volatile access counts as atomic, since programs use it so.
struct Manner {
  bool is_write = false;
  bool is_atomic = false;

  [[nodiscard]] bool conflicts_with(Manner other) const {
    return (is_write || other.is_write) && !(is_atomic && other.is_atomic);
  }
};

inline constexpr std::array<Manner, 4> kManners{{{true, false}, {true, true}, {false, false}, {false, true}}};

class Footprint {
 public:
  // All of them come before `finish`.
  void add(Manner manner, const Interval& bytes) { sets_[index_of(manner)].push_back(bytes); }
  void finish() { std::ranges::for_each(sets_, normalize); }

  [[nodiscard]] const std::vector<Interval>& of(Manner manner) const { return sets_[index_of(manner)]; }

  struct Hit {
    Interval bytes;  // the whole interval
    Manner manner;
  };
  // One of those that an access to these bytes would conflict with, a write if there is one.
  [[nodiscard]] std::optional<Hit> conflict_with(const Interval& bytes, Manner manner) const {
    for (const Manner own : kManners) {
      if (!own.conflicts_with(manner)) continue;
      const auto next = std::ranges::upper_bound(of(own), bytes.begin, {}, &Interval::end);
      if (next != of(own).end() && next->overlaps(bytes)) return Hit{*next, own};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::size_t intervals() const {
    return sets_[0].size() + sets_[1].size() + sets_[2].size() + sets_[3].size();
  }

 private:
  static std::size_t index_of(Manner manner) { return (manner.is_write ? 2U : 0U) + (manner.is_atomic ? 1U : 0U); }

  std::array<std::vector<Interval>, kManners.size()> sets_;
};

}  // namespace zesim
