// For a map whose entries go stale unseen. Sweeping it whenever it has doubled keeps it in proportion to what is live,
// at a constant cost for each insertion.
#pragma once

#include <cstddef>

namespace zeleak::tracking {

class Sweeper {
 public:
  [[nodiscard]] bool is_due(const auto& map) const { return map.size() >= due_at_; }

  void sweep(auto& map, auto is_stale) {
    erase_if(map, is_stale);
    due_at_ = 2 * map.size() + kSmallest;
  }

  void sweep_if_due(auto& map, auto is_stale) {
    if (is_due(map)) sweep(map, is_stale);
  }

 private:
  static constexpr std::size_t kSmallest = 1024;
  std::size_t due_at_ = kSmallest;
};

}  // namespace zeleak::tracking
