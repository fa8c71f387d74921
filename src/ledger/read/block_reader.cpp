#include "ledger/read/block_reader.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "os/descriptor.hpp"

namespace zeleak::ledger {

void throw_damaged(std::string_view what) { throw std::runtime_error(fmt::format("the ledger is damaged: {}", what)); }

void BlockReader::read_exactly(void* into, std::size_t size, std::size_t offset) const {
  const os::Uncancellable guard;
  const ssize_t got = TEMP_FAILURE_RETRY(pread(fd_, into, size, static_cast<off_t>(offset)));
  if (got < 0) os::throw_errno("cannot read the ledger");
  if (static_cast<std::size_t>(got) < size) throw std::runtime_error("the ledger is truncated");
}

Header BlockReader::header() const {
  Header header{};
  // The magic alone first: it is written last, and a short foreign file should be called foreign.
  read_exactly(&header.magic, sizeof header.magic, 0);
  if (header.magic == decltype(kMagic){}) throw std::runtime_error("the ledger was never started");
  if (header.magic != kMagic) throw std::runtime_error("not a zeleak ledger");
  read_exactly(&header, sizeof header, 0);
  if (header.version != kVersion || header.catalogue_hash != kCatalogueHash) {
    throw std::runtime_error(fmt::format(
        "the ledger is from another version of zeleak (format {}, build {:08x}; this is format {}, build {:08x})",
        header.version, header.catalogue_hash, kVersion, kCatalogueHash));
  }
  if (header.blocks == 0 || header.blocks > kMaxBlocks) throw_damaged("impossible size");
  return header;
}

void BlockReader::read(std::size_t index, Block& block) const {
  // `used` is read before what it publishes. Records publish themselves, and their blocks are full from the start.
  BlockHeader first{};
  read_exactly(&first, sizeof first, index * kBlockBytes);
  if (first.used > kBlockRoom) throw_damaged("a block is overfull");
  read_exactly(&block, sizeof block, index * kBlockBytes);
  block.header = first;
}

const std::vector<std::size_t>& BlockReader::blocks_of(BlockType type) {
  for (const std::size_t published = header().blocks; classified_ < published; ++classified_) {
    BlockHeader block{};
    read_exactly(&block, sizeof block, classified_ * kBlockBytes);
    if (block.type == BlockType::unused || static_cast<std::size_t>(block.type) >= kBlockTypeCount) {
      throw_damaged("a block of no known type");
    }
    by_type_[block.type].push_back(classified_);
    char last = 0;
    if (classified_ + 1 == published) read_exactly(&last, 1, published * kBlockBytes - 1);
  }
  return by_type_[type];
}

bool BlockReader::is_still_named(Link link, Ref name) const {
  Record record{};
  read_exactly(&record, sizeof record, link.record * kRefBytes);
  return record.version == link.version && record.object.name == name;
}

bool BlockReader::is_private(Ref ref) const {
  if (ref / kRefsPerBlock < classified_) return false;
  const Header now = header();
  return now.why_full.front() != '\0' && ref / kRefsPerBlock >= now.blocks;
}

std::string BlockReader::blob(Ref ref) const {
  if (ref == 0 || is_private(ref)) return {};
  Blob blob{};
  read_exactly(&blob, sizeof blob, ref * kRefBytes);
  if (ref < kRefsPerBlock || blob.size > kMaxBlobBytes) throw_damaged("a reference to no text");
  std::string bytes(blob.size, '\0');
  read_exactly(bytes.data(), bytes.size(), ref * kRefBytes + sizeof blob);
  return bytes;
}

}  // namespace zeleak::ledger
