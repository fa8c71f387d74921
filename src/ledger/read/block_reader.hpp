// Copies blocks out of a ledger, and trusts nothing in them.
#pragma once

#include <cstddef>
#include <cstring>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "ledger/format.hpp"

namespace zeleak::ledger {

[[noreturn]] void throw_damaged(std::string_view what);

struct Block {
  BlockHeader header;
  std::array<char, kBlockRoom> bytes;

  template <class Entry>
  [[nodiscard]] std::size_t count() const {
    return header.used / sizeof(Entry);
  }
  template <class Entry>
  [[nodiscard]] Entry entry(std::size_t index) const {
    Entry copy;
    std::memcpy(static_cast<void*>(&copy), bytes.data() + index * sizeof(Entry), sizeof(Entry));
    return copy;
  }
};

// Uses pread, not a mapping: a file that shrinks is then an error and not SIGBUS, and one that grows needs no care.
class BlockReader {
 public:
  explicit BlockReader(int fd) : fd_(fd) {}

  [[nodiscard]] Header header() const;
  void read(std::size_t index, Block& block) const;

  // The blocks of one type, among all that are published by now.
  const std::vector<std::size_t>& blocks_of(BlockType type);

  template <class Entry>
  std::vector<Entry> entries(BlockType type) {
    std::vector<Entry> all;
    std::vector<Block> block(1);
    for (std::size_t index : blocks_of(type)) {
      read(index, block.front());
      for (std::size_t i = 0; i < block.front().count<Entry>(); ++i) all.push_back(block.front().entry<Entry>(i));
    }
    return all;
  }

  [[nodiscard]] std::string blob(Ref ref) const;
  // Whether the object still has this name, and has not been released.
  [[nodiscard]] bool is_still_named(Link link, Ref name) const;

 private:
  // Whether it is in a block that the file had no room for.
  [[nodiscard]] bool is_private(Ref ref) const;
  void read_exactly(void* into, std::size_t size, std::size_t offset) const;

  int fd_;
  std::size_t classified_ = 1;
  std::map<BlockType, std::vector<std::size_t>> by_type_;
};

}  // namespace zeleak::ledger
