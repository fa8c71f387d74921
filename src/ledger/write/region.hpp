// The shared memory under a ledger: grows by blocks, and never raises SIGBUS or SIGXFSZ.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>

#include "ledger/format.hpp"
#include "os/descriptor.hpp"
#include "os/locks.hpp"

namespace zeleak::ledger {

// Where a region's blocks are. It needs no lock: whoever holds a Ref got it after its block was entered, through a lock
// or an acquire load.
struct Blocks {
  std::byte* const* addresses;

  template <class T>
  [[nodiscard]] T& at(Ref ref) const {
    return *reinterpret_cast<T*>(addresses[ref / kRefsPerBlock] + (ref % kRefsPerBlock) * kRefBytes);
  }
};

// Its mappings last as long as the process, and are not inherited across fork. Failures throw std::exception.
class Region {
 public:
  // In a memfd.
  Region();
  // In a new file, whose name starts with `path_prefix`.
  explicit Region(const std::string& path_prefix);

  // Changes a file's suffix from kUnfinishedSuffix to kLedgerSuffix, once it can be read.
  void publish();

  // Empty for a memfd.
  [[nodiscard]] const std::string& path() const { return path_; }
  // Whether someone has removed or replaced the file.
  [[nodiscard]] bool is_lost() const;
  // Leaves an empty, unfinished file in its place, so that a report from that directory does not pass.
  void mark_as_lost() const;

  [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(blocks_[0]); }

  [[nodiscard]] Blocks blocks() const { return {blocks_}; }
  template <class T>
  [[nodiscard]] T& at(Ref ref) const {
    return blocks().at<T>(ref);
  }

  // A zeroed block with its header filled in. Once the file cannot grow, blocks are private and the header says so. The
  // tracer then runs on at full speed, where an exception for each call would slow the program a thousandfold.
  Ref add_block(BlockType type);

  // A descriptor to read the ledger through, even if the program has closed ours. It stays open while `owner` lives.
  [[nodiscard]] int open_for_reading(os::Descriptor& owner) const;

  void drop_descriptor() { memory_file_.drop(); }

 private:
  void start(int fd);
  void grow();
  [[nodiscard]] std::byte* map_file(int fd, std::size_t count) const;
  [[nodiscard]] std::byte* map_more_memory(std::size_t count) const;
  [[nodiscard]] os::Descriptor reopen(int flags) const;
  void enter(std::byte* address, std::size_t count);

  os::Mutex mutex_;
  std::byte** blocks_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t mapped_ = 0;
  std::uint32_t used_ = 0;
  bool is_full_ = false;
  os::KeptDescriptor memory_file_;
  std::string path_;  // empty for a memfd
  os::FileIdentity identity_;
};

}  // namespace zeleak::ledger
