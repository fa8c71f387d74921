// Writes the names and labels of objects. Unlike the journal's text, a name gives its room back once no object has it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ledger/write/journal.hpp"
#include "ledger/write/objects.hpp"
#include "os/locks.hpp"

namespace zeleak::ledger {

class Names {
 public:
  Names(Region& region, Journal& journal, Objects& objects) : region_(region), journal_(journal), objects_(objects) {}

  // Calls `attach` with the name and the label, to put them on objects. Equal text gets the same Ref, and no text gets
  // 0. The lock is held throughout, so that a name is never collected before its object has it. Throws if there is no
  // room.
  void with_name(std::string_view text, Ref label, const std::function<void(Ref)>& attach);
  // The live objects with this value keep their label.
  void rename(std::uint64_t value, std::string_view text);
  // Gives each live object the holder that `holder_of` says, or none. That is called under a shard's lock.
  void set_holders(const std::function<const std::string*(const Object&)>& holder_of);
  // Empty if the object is not live.
  std::string name_of(Kind family, std::uint64_t value);

  // A name that has only this label. It is not collected until it is given back as `old`.
  Ref exchange_label(Ref old, std::string_view label);

 private:
  [[nodiscard]] std::string_view text_of(Ref ref) const;
  // The name, with the label that is part of `labelled`.
  Ref joined(std::string_view name, Ref labelled);
  Ref name_for(std::string_view text);
  Ref intern(std::string_view text);
  void collect_unused();

  static constexpr std::size_t kLeastGarbage = std::size_t{64} << 10;

  Region& region_;
  Journal& journal_;
  Objects& objects_;
  os::Mutex mutex_;                                  // taken before the journal's and the shards' locks
  std::unordered_map<std::string_view, Ref> known_;  // the keys point into the ledger
  std::array<std::vector<Ref>, std::bit_width(kMaxBlobBytes) + 1> free_;  // by the logarithm of their room
  std::multiset<Ref> labels_in_force_;
  std::size_t bytes_since_collection_ = 0;
  std::size_t collect_after_ = kLeastGarbage;
};

}  // namespace zeleak::ledger
