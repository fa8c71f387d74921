// What the checks of pointers and of commands in flight keep for a process. It stays empty without check-uses.
#pragma once

#include "tracking/checks/command_lists.hpp"
#include "tracking/checks/exports.hpp"
#include "tracking/checks/freed_memory.hpp"
#include "tracking/checks/in_flight.hpp"
#include "tracking/checks/shared_pools.hpp"
#include "tracking/checks/simulator_findings.hpp"
#include "tracking/checks/sycl_launches.hpp"

namespace zeleak::tracking {

struct Checks {
  Exports exports;
  FreedMemory freed_memory;
  CommandLists command_lists;
  SharedPools shared_pools;
  MemoryKernels memory_kernels;
  SyclGraphs sycl_graphs;
  SimulatorFindings simulator;
  InFlightCommands level_zero_in_flight;
  InFlightCommands sycl_in_flight;

  // Forgets a Level Zero object that is being released, unless a command in flight names it. Says whether it did.
  [[gnu::always_inline]] bool release_if_idle(Kind kind, std::uint64_t value) noexcept {
    const Name name = name_for(kind, value);
    if (level_zero_in_flight.may_know(name) && !level_zero_in_flight.release_if_idle(name)) return false;
    if (CommandLists::has_entries_for(family_of(kind))) command_lists.forget(name);
    return true;
  }
};

}  // namespace zeleak::tracking
