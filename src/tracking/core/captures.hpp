// The graphs that command lists are capturing into.
//
// A loader that wraps handles gives a graph two values: exported functions return its wrapper, extension functions the
// driver's own. zelLoaderTranslateHandle knows no graphs, but all that a list yields during one capture is one graph.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "ledger/write/objects.hpp"
#include "os/locks.hpp"
#include "tracking/core/aliases.hpp"

namespace zeleak::tracking {

class Captures {
 public:
  Captures(ledger::Objects& objects, Aliases& aliases) : objects_(objects), aliases_(aliases) {}

  void begin(std::uint64_t list);
  // The list's capture has this value too. Says whether the graph is on record, and then all its values name it.
  bool learn(std::uint64_t list, std::uint64_t graph);
  void end(std::uint64_t list);

 private:
  std::uint64_t on_record_as(Kind family, std::uint64_t value) {
    return aliases_.original_of(family, value).value_or(value);
  }

  ledger::Objects& objects_;
  Aliases& aliases_;
  os::Mutex mutex_;  // taken before the locks of the other two
  std::map<std::uint64_t, std::set<std::uint64_t>> values_by_list_;
};

}  // namespace zeleak::tracking
