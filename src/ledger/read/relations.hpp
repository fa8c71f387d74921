// Works out what only the live objects together can tell: which blocks lie in which memory, and which of SYCL's objects
// keep which. The writer leaves all that to the reader, to save the program the time.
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

// Afterwards, an owner is always the object that this one is there for. That of a pool's reserve is a live block in it,
// that of a reserve's physical memory is its mapping, and that of a SYCL event may be a later one that depends on it.
// Nothing links to a pool, and `bytes` is only ever a size.
void work_out_relations(std::vector<LiveObject>& objects);

}  // namespace zeleak::ledger
