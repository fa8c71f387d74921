// Writes the names of objects. Unlike the journal's text, a name gives its room back once no object has it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ledger/write/journal.hpp"
#include "ledger/write/objects.hpp"

namespace zeleak::ledger {

class Names {
 public:
  Names(Region& region, Journal& journal, Objects& objects) : region_(region), journal_(journal), objects_(objects) {}

  // Calls `attach` with the name, to put it on objects. Equal text gets the same Ref, and no text gets 0.
  // The lock is held throughout, so that a name is never collected before its object has it. Throws if there is no
  // room.
  void with_name(std::string_view text, const std::function<void(Ref)>& attach);

 private:
  Ref intern(std::string_view text);
  void collect_unused();

  static constexpr std::size_t kLeastGarbage = std::size_t{64} << 10;

  Region& region_;
  Journal& journal_;
  Objects& objects_;
  std::mutex mutex_;                                 // taken before the journal's and the shards' locks
  std::unordered_map<std::string_view, Ref> known_;  // the keys point into the ledger
  std::array<std::vector<Ref>, std::bit_width(kMaxBlobBytes) + 1> free_;  // by the logarithm of their room
  std::size_t bytes_since_collection_ = 0;
  std::size_t collect_after_ = kLeastGarbage;
};

}  // namespace zeleak::ledger
