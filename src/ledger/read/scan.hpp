// Finds the live objects in a ledger whose writer may be creating and destroying them all the while.
#pragma once

#include <vector>

#include "ledger/read/block_reader.hpp"

namespace zeleak::ledger {

struct LiveObject {
  Link link;
  Object object;
  // Of use only once ledger/read/relations.hpp has filled them in.
  Ref pool = 0;         // the name of the pool whose block it is
  Ref reserve_of = 0;   // and of the one that carves blocks from it
  Relation relation{};  // what `object.related` is, in place of the object's own answer
  bool is_reserve = false;
  bool is_latest = false;  // a SYCL event that a live queue has as its latest
};

struct Scan {
  Counters counters{};              // summed over all threads
  std::vector<LiveObject> objects;  // in order of their links
};

Counters sum_counters(BlockReader& reader);

// Every object that lived throughout the reading is listed, none is torn or listed twice, and each was live at some
// moment of the reading. Of those that came and went, as many are listed as make each kind's total that of one instant.
Scan scan_live_objects(BlockReader& reader);

}  // namespace zeleak::ledger
