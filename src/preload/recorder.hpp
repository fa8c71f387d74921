// The ledger of this process, with what all threads need to write it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ledger/journal.hpp"
#include "ledger/names.hpp"
#include "ledger/objects.hpp"
#include "ledger/region.hpp"
#include "preload/aliases.hpp"
#include "preload/captures.hpp"
#include "preload/late_releases.hpp"
#include "preload/ranges.hpp"
#include "stack/module_list.hpp"

namespace zeleak::preload {

class Recorder {
 public:
  // With no prefix, the ledger is in a memfd.
  Recorder(const std::optional<std::string>& path_prefix, const ledger::ProcessIdentity& process);

  ledger::Ref intern_stack(std::span<const std::uintptr_t> frames);

  ledger::Counters& take_counters(const void* thread);
  void give_back(ledger::Counters& counters) noexcept;

  // Null for a kind whose objects are not stretches of addresses, or are only ever named by their start.
  Ranges* ranges_of(Kind kind) {
    if (family_of(kind) == Kind::memory) return &allocations_;
    if (kind == Kind::virtual_mapping) return &mappings_;
    return kind == Kind::imported_host_pointer ? &imports_ : nullptr;
  }

  ledger::Region region;
  ledger::Journal journal;
  ledger::Objects objects;
  ledger::Names names{region, journal, objects};
  LateReleases late_releases;
  Aliases aliases;
  Captures captures{objects, aliases};

  // Each is only ever set, and orders nothing.
  std::atomic<bool> has_gap = false;
  std::atomic<bool> has_unknown_acquire = false;
  std::atomic<bool> ran_out_of_memory = false;
  std::atomic<bool> loader_checked = false;

  // Counted only for `fail` and the sweep, since all threads share them.
  std::array<std::atomic<std::uint64_t>, kLifetimeFunctionCount> attempts{};

 private:
  stack::ModuleList modules_;
  Ranges allocations_{objects, Kind::memory};
  Ranges mappings_{objects, Kind::virtual_mapping};
  Ranges imports_{objects, Kind::imported_host_pointer};

  std::mutex counters_mutex_;
  std::vector<ledger::Counters*> idle_counters_;
  // A forked child has no other pointer to the state of its parent's threads, and its LeakSanitizer would report that.
  std::map<ledger::Counters*, const void*> thread_of_counters_;
};

}  // namespace zeleak::preload
