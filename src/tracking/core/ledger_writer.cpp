#include "tracking/core/ledger_writer.hpp"

#include <bit>

namespace zeleak::tracking {

LedgerWriter::LedgerWriter(const std::optional<std::string>& path_prefix, const ledger::ProcessIdentity& process,
                           const Policy& rules, Inherited& from_ancestors, Checks& its_checks, Pools& its_pools)
    : policy(rules),
      inherited(from_ancestors),
      checks(its_checks),
      pools(its_pools),
      region(path_prefix ? ledger::Region(*path_prefix) : ledger::Region()),
      journal(region, process) {
  region.header().layers = static_cast<std::uint8_t>(policy.layers.to_ulong());
  region.header().is_forked = policy.is_forked ? 1 : 0;
  region.header().is_worker = policy.is_forked || inherited.has_forked ? 1 : 0;
  for (const Kind kind : kAllKinds) {
    if (kind == family_of(kind) && has(kind, trait::is_range)) {
      ranges_[index_of(kind)] = std::make_unique<Ranges>(objects, kind);
    }
  }
}

ledger::Counters& LedgerWriter::take_counters(const void* thread) {
  const std::lock_guard lock(counters_mutex_);
  if (idle_counters_.empty()) {
    idle_counters_.reserve(std::bit_ceil(thread_of_counters_.size() + 1));  // giving back must not allocate
    idle_counters_.push_back(&journal.new_counters());
  }
  ledger::Counters& counters = *idle_counters_.back();
  thread_of_counters_[&counters] = thread;
  idle_counters_.pop_back();
  return counters;
}

void LedgerWriter::give_back(ledger::Counters& counters) noexcept {
  const std::lock_guard lock(counters_mutex_);
  idle_counters_.push_back(&counters);
}

}  // namespace zeleak::tracking
