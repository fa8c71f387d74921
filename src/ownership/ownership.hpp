// Who holds what. A snapshot goes in, and each group of objects comes out with its holder and its class.
//
// Holding runs upward: a pool's block holds the memory that it is carved from, a SYCL object holds its context, and the
// context holds the runtime's caches. A leak is an object that no other explains.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ledger/read/snapshot.hpp"
#include "ownership/callers.hpp"

namespace zeleak {

enum class Ownership : std::uint8_t {
  leaked,           // nothing explains it
  held,             // it is live because its parent is, so it is no fault of its own, and is in no total
  cached,           // an idle part of a pool's reserve, or a cache that a forked child has inherited
  kept,             // the runtime may let go of it later, so it is a leak only once the process has ended
  skipped_by_exit,  // it may belong to a frame whose destructors exit() did not run
  reachable,        // Python still referred to it as it ended
  cut_short,        // a SYCL object of a worker in which Python had no chance to free its objects
  beside_daemon,    // a SYCL object with no known owner, in a process where Python has not freed all of its objects
};

namespace ownership {

struct Holding {
  std::optional<std::size_t> parent;  // the group that this one leaked with. It may come later, but is never circular.
  Ownership ownership = Ownership::leaked;
  bool slab = false;  // of SYCL's own pool
};

// What takes names to know. With none of it, nothing that is a leak passes for anything else.
struct Evidence {
  CallerOf caller_of = [](const ledger::ObjectGroup& /*group*/) { return Caller{}; };
  bool exit_skipped_frames = false;
  bool is_cut_short = false;
};

// One for each of the snapshot's groups. Callers are asked for only where they decide something.
std::vector<Holding> holdings_in(const ledger::Snapshot& snapshot, const Evidence& evidence = {});

}  // namespace ownership
}  // namespace zeleak
