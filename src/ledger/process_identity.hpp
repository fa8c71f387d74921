// Which process a ledger is of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace zeleak::ledger {

struct ProcessIdentity {
  std::int32_t pid = 0;
  std::uint64_t start_ticks = 0;
  std::optional<int> rank;
  std::string host;
  std::vector<std::string> command;
  std::int64_t start_time = 0;  // of its program, in nanoseconds since 1970. A fork does not change it.
};

}  // namespace zeleak::ledger
