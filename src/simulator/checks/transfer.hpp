// How a copy or a fill gets at memory. It touches only the bytes that it may, so that the program gets as far as its
// report. Where accesses are checked, it also reports the others. It needs the lock.
#pragma once

#include <string_view>

#include "channel.hpp"
#include "simulator/memory/extents.hpp"

namespace zesim {

// The usable part of a range.
struct Reach {
  char* bytes = nullptr;
  std::size_t size = 0;
  Extent extent;           // empty for ordinary memory, and where nothing is checked
  std::size_t offset = 0;  // in that
  // It is ordinary memory of the program's, which must stay as it is until the wait.
  bool is_lent = false;

  [[nodiscard]] Reach from(std::size_t start) const {
    return start > size ? Reach{} : Reach{bytes + start, size - start, extent, offset + start};
  }
};

class Transfer {
 public:
  // While its command is being appended.
  explicit Transfer(channel::By by);
  [[nodiscard]] const channel::Origin& origin() const { return origin_; }

  [[nodiscard]] Reach source(const void* address, std::size_t size) const { return reach(address, size, false); }
  [[nodiscard]] Reach destination(const void* address, std::size_t size) const { return reach(address, size, true); }

  // Each does as much as there is room for.
  void copy(const Reach& to, const Reach& from, std::size_t size) const;
  void fill(void* to, std::string_view pattern, std::size_t size) const;
  template <class T>
  void write(void* to, const T& value) const {
    fill(to, {reinterpret_cast<const char*>(&value), sizeof value}, sizeof value);
  }

 private:
  [[nodiscard]] Reach reach(const void* address, std::size_t size, bool is_write) const;
  void record(const Reach& reach, std::size_t size, bool is_write) const;
  void move_bytes(const Reach& to, const Reach& from, std::size_t size) const;
  void report(channel::Problem problem, bool is_write, std::uintptr_t address, std::size_t size,
              const Extent& extent) const;

  channel::By by_;
  channel::Origin origin_;
};

}  // namespace zesim
