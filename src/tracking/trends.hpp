// Follows how much each site holds, by the clock of the program's own calls. analysis/growth.hpp judges it.
#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>

#include "ledger/journal.hpp"
#include "os/spin_lock.hpp"

namespace zeleak::tracking {

class Trends {
 public:
  // A site gets a trend once it has reached a new height this many times, and only so many sites do.
  static constexpr unsigned kHeightsBeforeTrend = 4;
  static constexpr std::size_t kMostTrends = 4096;

  Trends(ledger::Region& region, ledger::Journal& journal) : region_(region), journal_(journal) {}

  void note_created(const ledger::Object& object);
  void note_released(const ledger::Object& object);
  // Blocks are carved from it.
  void note_reserve(const ledger::Object& object);
  void note_command();

 private:
  struct Key {
    ledger::Ref native = 0;  // the two parts of the stack, without its label
    ledger::Ref python = 0;
    ledger::Ref pool = 0;
    Kind kind{};

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const noexcept { return key.native + (std::size_t{key.python} << 32); }
  };
  struct Site {
    ledger::Quantity now;
    ledger::Quantity highest;
    unsigned heights = 0;
    ledger::Trend* trend = nullptr;
  };

  [[nodiscard]] Key key_of(const ledger::Object& object) const;

  ledger::Region& region_;
  ledger::Journal& journal_;
  os::SpinLock lock_;  // guards the clock too. Taken before the journal's lock.
  ledger::Calls& calls_ = region_.header().calls;
  std::unordered_map<Key, Site, Hash> sites_;
  std::size_t trends_ = 0;
};

}  // namespace zeleak::tracking
