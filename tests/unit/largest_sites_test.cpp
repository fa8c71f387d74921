// The holders that are kept up by changes must be those that a look at all sites gives.
#include "tracking/usage/largest_sites.hpp"

#include <random>

#include "ledger/memory_uses.hpp"
#include "tracked_calls.hpp"

namespace zeleak::tracking {
namespace {

TEST(LargestSites, AreThoseOfAPlainCount) {
  ledger::Region region;
  ledger::Journal journal(region, {});
  Peaks peaks(region, journal);
  LargestSites largest(peaks);
  const std::array accounts{peaks.open_account(), peaks.open_account()};
  std::mt19937 random(1);
  std::vector<std::pair<ledger::Ref, ledger::MemoryUse>> live;
  for (int step = 0; step < 3000; ++step) {
    if (!live.empty() && random() % 100 < (step / 500 % 2 == 0 ? 30U : 70U)) {
      std::swap(live[random() % live.size()], live.back());
      peaks.remove(live.back().first, live.back().second.amount.bytes);
      live.pop_back();
    } else {
      const ledger::MemoryUse use{{.stack = static_cast<ledger::Ref>(1 + random() % 100),
                                   .kind = random() % 2 == 0 ? Kind::memory : Kind::physical_memory,
                                   .device = static_cast<std::uint8_t>(random() % 2)},
                                  ledger::Usage::used,
                                  {1, 1 + random()}};
      live.emplace_back(peaks.add(accounts[random() % 2], use.site, 0, use.amount.bytes), use);
    }
    if (random() % 10 != 0) continue;
    std::vector<ledger::MemoryUse> all;
    for (const auto& [tally, use] : live) {
      if (use.site.device == 0) all.push_back(use);
    }
    const auto plain = [](const std::vector<ledger::MemoryUse>& uses) {
      std::vector<std::tuple<ledger::Ref, ledger::Usage, std::uint64_t, std::uint64_t>> rows;
      rows.reserve(uses.size());
      for (const auto& [site, usage, amount] : uses) rows.emplace_back(site.stack, usage, amount.count, amount.bytes);
      return rows;
    };
    ASSERT_EQ(plain(largest.on(0, 8)), plain(ledger::in_highest_terms(all, 8))) << step;
  }
}

}  // namespace
}  // namespace zeleak::tracking
