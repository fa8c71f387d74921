// File descriptors, for code that may run inside a program that closes and reuses them at will.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace zeleak::os {

// Throws std::system_error for errno, as "what: cause".
[[noreturn]] void throw_errno(const std::string& what);

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor();

  // These are close-on-exec and never 0, 1 or 2, where a program that closed a standard stream would write into them.
  // They throw on failure.
  static Descriptor adopt(int fd, const std::string& what);
  static Descriptor open(const std::string& path, int flags);
  static Descriptor in_memory(const char* name);

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;

  static FileIdentity of(int fd);
  bool operator==(const FileIdentity&) const = default;
};

// A descriptor kept for the life of the process: a high, close-on-exec duplicate, out of the way of the numbers that
// the program expects from open. It counts as ours only while it still names the same file.
class KeptDescriptor {
 public:
  KeptDescriptor() = default;
  explicit KeptDescriptor(int original);

  [[nodiscard]] int get() const;  // -1 once it is no longer ours
  [[nodiscard]] bool names_same_file_as(int fd) const;
  void drop();

 private:
  int fd_ = -1;
  FileIdentity identity_;
};

// Text has no NUL, so reading stops soon after one. What was read is enough for its parser to refuse it.
enum class Content : std::uint8_t { bytes, text };

// The whole of an open file, from its start. Throws if it is longer than `limit` bytes.
std::string read_all(int fd, const std::string& name, std::size_t limit, Content content = Content::bytes);
std::string read_file(const std::string& path, std::size_t limit, Content content = Content::bytes);

// Raises neither SIGPIPE nor SIGXFSZ. On failure, errno has the cause.
bool write_all(int fd, std::string_view bytes);

// open, read and write are cancellation points, and Level Zero calls are not.
class Uncancellable {
 public:
  Uncancellable();
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;
  ~Uncancellable();

 private:
  int previous_ = 0;
};

}  // namespace zeleak::os
