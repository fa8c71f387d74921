// Works out what only the live objects together can tell: which blocks lie in which memory, and which SYCL events are
// still a queue's latest or awaited by a live one. The writer leaves all that to the reader, to save the program the
// time.
#pragma once

#include <optional>
#include <vector>

#include "ledger/read/scan.hpp"

namespace zeleak::ledger {

// Finds live objects by their links.
class Positions {
 public:
  // In order of their links.
  explicit Positions(const std::vector<LiveObject>& objects) : objects_(objects) {}
  std::optional<std::size_t> find(Link link);

 private:
  const std::vector<LiveObject>& objects_;
  Link last_link_;
  std::optional<std::size_t> last_position_;
};

// Afterwards nothing links to a pool, and `bytes` holds no link.
void work_out_relations(std::vector<LiveObject>& objects);

}  // namespace zeleak::ledger
