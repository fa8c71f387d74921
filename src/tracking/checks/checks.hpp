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
};

}  // namespace zeleak::tracking
