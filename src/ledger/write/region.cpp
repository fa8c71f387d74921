#include "ledger/write/region.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "os/directory.hpp"
#include "protocol.hpp"

namespace zeleak::ledger {
namespace {

constexpr std::size_t kFirstBlocks = 8;
constexpr std::size_t kLargestStep = 1024;

// Growing a file past RLIMIT_FSIZE would kill the program with SIGXFSZ.
std::size_t allowed_blocks() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return std::min<std::size_t>(limit.rlim_cur / kBlockBytes, kMaxBlocks);
}

off_t bytes_of(std::size_t blocks) { return static_cast<off_t>(blocks * kBlockBytes); }

std::byte* checked(void* address) {
  if (address == MAP_FAILED) os::throw_errno("cannot map the ledger");
  return static_cast<std::byte*>(address);
}

}  // namespace

Region::Region() : capacity_(allowed_blocks()) {
  // Sized once and sparsely, because the program may close the descriptor at any time.
  const auto file = os::Descriptor::in_memory(kLedgerMemoryName);
  if (ftruncate(file.get(), bytes_of(capacity_)) != 0) os::throw_errno("cannot size the ledger");
  start(file.get());
  memory_file_ = os::KeptDescriptor(file.get());
}

Region::Region(const std::string& path_prefix)
    : capacity_(allowed_blocks()), path_((path_prefix + "XXXXXX").append(kUnfinishedSuffix)) {
  const os::Uncancellable guard;
  const std::string failure = "cannot create a ledger in " + os::directory_of(path_prefix);
  const auto file = os::Descriptor::adopt(mkostemps(path_.data(), kUnfinishedSuffix.size(), O_CLOEXEC), failure);
  identity_ = os::FileIdentity::of(file.get());
  start(file.get());
}

void Region::publish() {
  if (path_.empty()) return;
  const std::string final_path = path_.substr(0, path_.size() - kUnfinishedSuffix.size()).append(kLedgerSuffix);
  if (std::rename(path_.c_str(), final_path.c_str()) != 0) os::throw_errno(final_path);
  path_ = final_path;
}

bool Region::is_lost() const {
  if (path_.empty()) return false;
  struct stat status {};
  // Any other error says only that the program has given up its rights to the directory.
  if (stat(path_.c_str(), &status) != 0) return errno == ENOENT || errno == ENOTDIR;
  return os::FileIdentity{status.st_dev, status.st_ino} != identity_;
}

void Region::mark_as_lost() const {
  os::make_directories(os::directory_of(path_));
  mknod(std::string(path_).append(kUnfinishedSuffix).c_str(), S_IFREG | 0600, 0);
}

void Region::start(int fd) {
  const std::size_t count = std::min(kFirstBlocks, capacity_);
  if (count == 0) throw std::length_error("the file-size limit leaves no room for a ledger");
  std::byte* first = map_file(fd, count);
  blocks_ = reinterpret_cast<std::byte**>(checked(mmap(nullptr, kMaxBlocks * sizeof(std::byte*), PROT_READ | PROT_WRITE,
                                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)));
  enter(first, count);
  header().blocks = used_ = 1;
}

std::byte* Region::map_file(int fd, std::size_t count) const {
  // Space is reserved first: a store into a hole of a full file system is SIGBUS.
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(fd, bytes_of(mapped_), bytes_of(count));
  errno = error;
  if (error != 0) os::throw_errno("no room for the ledger " + path_);
  return checked(mmap(nullptr, count * kBlockBytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, bytes_of(mapped_)));
}

std::byte* Region::map_more_memory(std::size_t count) const {
  // With an old size of 0, mremap makes a second mapping of the same file from that place on, and needs no
  // descriptor (mremap(2)). It starts at the last block that we have, which is then skipped.
  std::byte* again = checked(mremap(blocks_[mapped_ - 1], 0, (count + 1) * kBlockBytes, MREMAP_MAYMOVE));
  munmap(again, kBlockBytes);
  return again + kBlockBytes;
}

os::Descriptor Region::reopen(int flags) const {
  auto file = os::Descriptor::open(path_, flags);
  if (os::FileIdentity::of(file.get()) != identity_) throw std::runtime_error(path_ + ": replaced by another file");
  return file;
}

void Region::enter(std::byte* address, std::size_t count) {
  madvise(address, count * kBlockBytes, MADV_DONTFORK);
  for (std::size_t i = 0; i < count; ++i) blocks_[mapped_++] = address + i * kBlockBytes;
}

void Region::grow() {
  const os::Uncancellable guard;
  const auto step_up_to = [&](std::size_t limit) {
    const std::size_t count = std::min({std::max(mapped_ / 4, kFirstBlocks), kLargestStep, limit - mapped_});
    if (count == 0) throw std::length_error("the ledger has reached the file-size limit");
    return count;
  };
  try {
    if (!is_full_) {
      const std::size_t count = step_up_to(std::max(std::min(capacity_, allowed_blocks()), mapped_));
      return enter(path_.empty() ? map_more_memory(count) : map_file(reopen(O_RDWR).get(), count), count);
    }
  } catch (const std::exception& error) {
    std::string_view(error.what()).copy(header().why_full.data(), header().why_full.size() - 1);
    is_full_ = true;
  }
  const std::size_t count = step_up_to(kMaxBlocks);
  enter(checked(mmap(nullptr, count * kBlockBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), count);
}

Ref Region::add_block(BlockType type) {
  const std::lock_guard lock(mutex_);
  if (used_ == mapped_) grow();
  const Ref block = used_++ * kRefsPerBlock;
  at<BlockHeader>(block).type = type;
  if (!is_full_) shared(header().blocks).store(used_, std::memory_order_release);
  return block;
}

int Region::open_for_reading(os::Descriptor& owner) const {
  if (const int fd = memory_file_.get(); fd >= 0) return fd;
  if (!path_.empty() && !is_lost()) {
    owner = reopen(O_RDONLY);
    return owner.get();
  }
  owner = os::Descriptor::in_memory("zeleak.copy");
  for (std::size_t i = 0; i < shared(header().blocks).load(std::memory_order_acquire); ++i) {
    if (!os::write_all(owner.get(), {reinterpret_cast<const char*>(blocks_[i]), kBlockBytes})) {
      os::throw_errno("cannot copy the ledger");
    }
  }
  return owner.get();
}

}  // namespace zeleak::ledger
