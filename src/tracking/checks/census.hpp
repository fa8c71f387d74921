// Which lanes of in_flight.hpp may know an object, without a lock. Objects with the same hash cannot be told apart.
//
// Relaxed order does. The program itself orders a submission against a release, and two lanes that claim an object at
// once change the same word, so at least one sees the other.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "os/hash.hpp"
#include "tracking/core/command.hpp"

namespace zeleak::tracking {

using LaneSet = std::uint16_t;  // a bit for each
inline constexpr std::size_t kLanes = std::numeric_limits<LaneSet>::digits;

class Census {
 public:
  [[nodiscard]] LaneSet lanes_of(Name object) const { return lanes_[slot_of(object)].load(std::memory_order_relaxed); }

  // What one lane enters. It is used under that lane's lock.
  class Share {
   public:
    Share(Census& census, std::size_t lane) : census_(census), bit_(static_cast<LaneSet>(1U << lane)) {}

    // Announces an object that is about to be added, and returns all lanes that may know it.
    LaneSet claim(Name object) {
      const LaneSet known = census_.lanes_of(object);
      return (known & bit_) != 0 ? known : census_.lanes_[slot_of(object)].fetch_or(bit_, std::memory_order_relaxed);
    }
    void add(Name object) {
      counts_.resize(kSlots);
      if (counts_[slot_of(object)]++ == 0) claim(object);
    }
    void remove(Name object) {
      if (--counts_[slot_of(object)] != 0) return;
      census_.lanes_[slot_of(object)].fetch_and(static_cast<LaneSet>(~bit_), std::memory_order_relaxed);
    }

   private:
    Census& census_;
    LaneSet bit_;
    std::vector<std::uint32_t> counts_;
  };

 private:
  static constexpr int kSlotBits = 14;
  static constexpr std::size_t kSlots = std::size_t{1} << kSlotBits;
  static std::size_t slot_of(Name object) {
    return (static_cast<std::uint64_t>(object) * os::kGoldenRatio) >> (64 - kSlotBits);
  }

  std::array<std::atomic<LaneSet>, kSlots> lanes_{};
};

}  // namespace zeleak::tracking
