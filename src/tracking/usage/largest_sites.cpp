#include "tracking/usage/largest_sites.hpp"

#include <utility>

#include "ledger/memory_uses.hpp"

namespace zeleak::tracking {

void LargestSites::take_in(const ledger::Tally& tally, ledger::Quantity before) {
  ledger::MemorySite key = tally.site;
  const ledger::Ref stack = std::exchange(key.stack, 0);
  Sort& sort = sorts_[key];
  ledger::Quantity& held = sort.by_stack[stack];
  sort.by_bytes.erase({held.bytes, stack});
  for (ledger::Quantity* sum : {&held, &sort.total}) {
    *sum = {sum->count + tally.now.count - before.count, sum->bytes + tally.now.bytes - before.bytes};
  }
  sort.by_bytes.emplace(held.bytes, stack);
  if (sort.total.bytes == 0) sorts_.erase(key);
}

std::vector<ledger::MemoryUse> LargestSites::on(std::uint8_t device, std::size_t most) {
  for (const auto& [address, tally] : peaks_.take_changes()) take_in(tally, std::exchange(known_[address], tally.now));
  std::vector<ledger::MemoryUse> uses;
  for (auto& [key, sort] : sorts_) {
    if (key.device != device) continue;
    ledger::MemoryUse rest{key, ledger::Usage::rest, sort.total};
    auto site = sort.by_bytes.begin();
    for (std::size_t taken = 0; taken < most && site != sort.by_bytes.end(); ++taken, ++site) {
      ledger::MemoryUse& use =
          uses.emplace_back(ledger::MemoryUse{key, ledger::Usage::used, sort.by_stack[site->second]});
      use.site.stack = site->second;
      rest.amount = {rest.amount.count - use.amount.count, rest.amount.bytes - use.amount.bytes};
    }
    uses.push_back(rest);
  }
  return ledger::in_highest_terms(std::move(uses), most);
}

}  // namespace zeleak::tracking
