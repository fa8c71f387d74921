// The ledger of one process, with what all its threads need to write it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ledger/write/journal.hpp"
#include "ledger/write/names.hpp"
#include "ledger/write/objects.hpp"
#include "ledger/write/region.hpp"
#include "options/options.hpp"
#include "os/locks.hpp"
#include "tracking/core/aliases.hpp"
#include "tracking/core/captures.hpp"
#include "tracking/core/devices.hpp"
#include "tracking/core/late_releases.hpp"
#include "tracking/core/ranges.hpp"
#include "tracking/usage/failed_allocations.hpp"
#include "tracking/usage/peaks.hpp"
#include "tracking/usage/trends.hpp"

namespace zeleak::tracking {

struct Checks;
struct Pools;

// What stays true in a forked child, which starts a ledger of its own. It has no lock that a fork could leave held.
// Relaxed order does: the program itself orders a mark against the creates that it means, and a shutdown against the
// calls that fail because of it.
struct Inherited {
  std::atomic<std::uint32_t> latest_mark = 0;
  std::atomic<std::uint32_t> watch = 0;  // that new memory is summed under (tracking/usage/peaks.hpp); 0 is none
  // Set when a driver tells the loader that it is going, and when the destructors of libraries begin to run.
  std::atomic<bool> shutdown_has_begun = false;
  std::atomic<bool> has_forked = false;  // set in the child
  Devices devices;
  std::atomic<bool> simulator_checks = false;  // it has connected, as it started
  std::atomic<bool> has_sycl_context = false;  // on Level Zero, now or earlier
};

// What the rules are told about the process, and never change.
struct Policy {
  bool check_uses = false;
  std::optional<InjectedCall> fail;
  Layers layers = Layers().set();
  bool learns_sites = false;  // for the sweep
  bool follows_growth = false;
  bool is_forked = false;  // so it may hold objects that it never created
  // Whether the loader has a function that the catalogue lacks and that may create objects. Asked at most once.
  bool (*loader_has_unknown_acquire)() = [] { return false; };

  bool (*is_in_runtime)(std::uintptr_t address) = [](std::uintptr_t) { return false; };

  [[nodiscard]] bool numbers_calls() const { return fail || learns_sites; }
};

class LedgerWriter {
 public:
  LedgerWriter(const std::optional<std::string>& path_prefix, const ledger::ProcessIdentity& process,
               const Policy& rules, Inherited& from_ancestors, Checks& its_checks, Pools& its_pools);

  ledger::Counters& take_counters(const void* thread);
  void give_back(ledger::Counters& counters) noexcept;

  // Whether `fail` has made a call fail. What then fails above it is no fault of the program's.
  [[nodiscard]] bool has_injected() const { return ledger::shared(region.header().injected).load() != 0; }

  // It is written only once, since every thread reads it.
  void note_commands() {
    if (!has_commands.load(std::memory_order_relaxed)) has_commands.store(true, std::memory_order_relaxed);
  }

  // Null for a kind that is no range.
  Ranges* ranges_of(Kind kind) { return ranges_[index_of(family_of(kind))].get(); }

  const Policy policy;
  Inherited& inherited;
  Checks& checks;
  Pools& pools;

  ledger::Region region;
  ledger::Journal journal;
  ledger::Objects objects{region};
  ledger::Names names{region, journal, objects};
  Aliases aliases{objects};
  Captures captures{objects, aliases};
  LateReleases late_releases;
  Peaks peaks{region, journal};
  FailedAllocations failed_allocations{journal, peaks};
  Trends trends{region, journal};
  // Whether the checks may know of a Level Zero object. Relaxed order does: the program orders a release after the
  // calls before.
  std::atomic<bool> has_commands = false;
  std::atomic<std::uint32_t> threads = 0;
  // The context that the driver lent last. Relaxed order does: whoever wraps it was given it by the program.
  std::atomic<std::uint64_t> lent_context = 0;

  // Each is only ever set, and orders nothing.
  std::atomic<bool> has_unknown_acquire = false;
  std::atomic<bool> loader_checked = false;

  // Counted only for `fail` and the sweep, since all threads share them.
  std::array<std::atomic<std::uint64_t>, kLifetimeFunctionCount> attempts{};

 private:
  std::array<std::unique_ptr<Ranges>, kKindCount> ranges_;

  os::Mutex counters_mutex_;
  std::vector<ledger::Counters*> idle_counters_;
  // A forked child has no other pointer to the state of its parent's threads, and its LeakSanitizer would report that.
  std::map<ledger::Counters*, const void*> thread_of_counters_;
};

}  // namespace zeleak::tracking
