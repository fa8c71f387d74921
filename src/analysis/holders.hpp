// Which live object explains which. Holding runs upward: a pool's block holds the memory that it is carved from, a SYCL
// object holds its context, and the context holds the runtime's caches. The culprit is the one that nothing explains.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "ledger/read/snapshot.hpp"
#include "symbols/frame.hpp"

namespace zeleak {

// The first three flags are those of a Finding.
struct Holding {
  std::optional<std::size_t> parent;  // the group that this one leaked with. It may come later, but is never circular.
  bool held = false;
  bool cached = false;
  bool slab = false;
  bool may_be_runtimes = false;  // nothing explains it, but a runtime that is still running may let go of it later
};

// One for each of the snapshot's groups. Stacks are asked for only where they decide something.
std::vector<Holding> holdings_in(const ledger::Snapshot& snapshot,
                                 const std::function<Stack(const ledger::ObjectGroup&)>& stack_of);

}  // namespace zeleak
