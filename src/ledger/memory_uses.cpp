#include "ledger/memory_uses.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace zeleak::ledger {
namespace {

using Uses = std::vector<MemoryUse>;

void add_to(Quantity& sum, Quantity more) { sum = {sum.count + more.count, sum.bytes + more.bytes}; }

void sort_largest_first(Uses& uses) {
  std::ranges::stable_sort(uses, std::greater(), [](const MemoryUse& use) { return use.amount.bytes; });
}

template <class Test>
std::uint64_t bytes_in(const Uses& uses, Test is_wanted) {
  std::uint64_t sum = 0;
  for (const MemoryUse& use : uses) sum += is_wanted(use.site) ? use.amount.bytes : 0;
  return sum;
}

// Takes up to this many bytes from the wanted sites, the first ones first, and returns how many it has taken.
template <class Test>
std::uint64_t take_from(Uses& uses, Test is_wanted, std::uint64_t most = UINT64_MAX) {
  std::uint64_t taken = 0;
  for (MemoryUse& use : uses) {
    const std::uint64_t part = is_wanted(use.site) ? std::min(use.amount.bytes, most - taken) : 0;
    use.amount.bytes -= part;
    taken += part;
  }
  return taken;
}

void replace_slabs(Uses& uses, Uses& idle) {
  const auto is_sycls = [](const MemorySite& site) { return site.kind == Kind::sycl_usm; };
  const auto is_runtimes = [](const MemorySite& site) {
    return site.role == MemoryRole::runtime && site.kind == Kind::memory;
  };
  const std::uint64_t used = bytes_in(uses, is_sycls);
  std::uint64_t room = take_from(uses, [](const MemorySite& site) { return site.role == MemoryRole::slab; });
  if (used > room) room += take_from(uses, is_runtimes, used - room);  // a buffer may have been first in a slab
  if (used > room) take_from(uses, is_sycls, used - room);
  if (used < room) idle.push_back({{.kind = Kind::sycl_usm}, Usage::idle, {0, room - used}});
}

void replace_reserves(Uses& uses, Uses& idle) {
  struct Pool {
    std::uint64_t reserved = 0;
    std::uint64_t used = 0;
    std::uint64_t passed_on = 0;  // in blocks that are another pool's reserve
    std::uint64_t excess = 0;     // of its blocks over its reserve, as when they overlap
  };
  std::map<Ref, Pool> pools;
  for (const auto& [site, usage, amount] : uses) {
    if (site.is_reserve != 0) pools[site.reserve_of].reserved += amount.bytes;
    if (site.kind != Kind::pool_block) continue;
    (site.is_reserve != 0 ? pools[site.pool].passed_on : pools[site.pool].used) += amount.bytes;
  }
  take_from(uses, [](const MemorySite& site) { return site.is_reserve != 0; });
  bool has_physical = true;
  for (auto& [name, pool] : pools) {
    // Its other blocks lie in mapped memory.
    if (pool.used + pool.passed_on > pool.reserved && std::exchange(has_physical, false)) {
      pool.reserved += take_from(uses, [](const MemorySite& site) { return site.kind == Kind::physical_memory; });
    }
    const std::uint64_t room = pool.reserved - std::min(pool.passed_on, pool.reserved);
    pool.excess = pool.used - std::min(pool.used, room);
    if (pool.used < room) {
      idle.push_back({{.pool = name, .kind = Kind::pool_block}, Usage::idle, {0, room - pool.used}});
    }
  }
  for (MemoryUse& use : uses) {
    if (use.site.kind != Kind::pool_block) continue;
    std::uint64_t& excess = pools[use.site.pool].excess;
    const std::uint64_t part = std::min(use.amount.bytes, excess);
    use.amount.bytes -= part;
    excess -= part;
  }
}

}  // namespace

Uses in_highest_terms(Uses sites, std::size_t most) {
  std::erase_if(sites,
                [](const MemoryUse& use) { return use.amount.bytes == 0 || use.site.role == MemoryRole::unplaced; });
  const auto key_of = [](const MemoryUse& use) { return std::pair(use.site, use.usage); };
  std::ranges::sort(sites, {}, key_of);
  Uses uses;
  for (const MemoryUse& use : sites) {
    if (uses.empty() || key_of(uses.back()) != key_of(use)) uses.push_back({use.site, use.usage});
    add_to(uses.back().amount, use.amount);
  }
  sort_largest_first(uses);

  Uses idle;
  replace_slabs(uses, idle);
  replace_reserves(uses, idle);
  MemoryUse rest{.site = {.kind = Kind::memory}, .usage = Usage::rest};
  for (const MemoryUse& use : uses) {
    if (use.usage == Usage::rest && use.amount.bytes != 0) add_to(rest.amount, use.amount);
  }
  std::erase_if(uses, [](const MemoryUse& use) { return use.amount.bytes == 0 || use.usage == Usage::rest; });
  sort_largest_first(uses);
  sort_largest_first(idle);
  uses.insert(uses.begin(), idle.begin(), idle.end());

  if (uses.size() > most || rest.amount.bytes != 0) {
    for (; uses.size() >= most; uses.pop_back()) add_to(rest.amount, uses.back().amount);
  }
  sort_largest_first(uses);
  if (rest.amount.bytes != 0) uses.push_back(rest);
  return uses;
}

}  // namespace zeleak::ledger
