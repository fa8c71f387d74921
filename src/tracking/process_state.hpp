// All that the tracer keeps for one process.
#pragma once

#include "tracking/checks/checks.hpp"
#include "tracking/core/ledger_writer.hpp"
#include "tracking/pools/pools.hpp"

namespace zeleak::tracking {

struct ProcessState {
  // With no prefix, the ledger is in a memfd.
  ProcessState(const std::optional<std::string>& path_prefix, const ledger::ProcessIdentity& process,
               const Policy& policy, Inherited& inherited)
      : writer(path_prefix, process, policy, inherited, checks, pools) {}

  Checks checks;
  Pools pools;
  LedgerWriter writer;
};

}  // namespace zeleak::tracking
