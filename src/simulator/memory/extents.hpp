// The memory that commands may touch, where accesses are checked. Any thread may call in, without the lock.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "simulator/memory/pages.hpp"
#include "simulator/memory/written_bytes.hpp"
#include "simulator/spirv/rewrite.hpp"

namespace zesim {

inline constexpr std::size_t kMarginBytes = std::size_t{1} << spirv::kGranuleBits;

struct Extent {
  enum class Kind : std::uint8_t {
    allocation,  // it has margins, which can be touched without harm
    mapping,     // adjacent mappings of virtual memory
  };

  std::uintptr_t begin = 0;
  std::size_t size = 0;
  std::uintptr_t shift = 0;  // from an address to its byte; 0 unless it is hidden from the host
  Kind kind = Kind::allocation;
  bool is_freed = false;
  WrittenBytes* written = nullptr;  // if that is followed

  [[nodiscard]] std::uintptr_t end() const { return begin + size; }
  [[nodiscard]] std::uintptr_t outer_begin() const { return kind == Kind::allocation ? begin - kMarginBytes : begin; }
  [[nodiscard]] std::uintptr_t outer_end() const {
    return kind == Kind::allocation ? round_up(end(), kMarginBytes) + kMarginBytes : end();
  }
  [[nodiscard]] bool surrounds(std::uintptr_t address) const {
    return outer_begin() <= address && address < outer_end();
  }
  [[nodiscard]] bool holds(std::uintptr_t address, std::size_t bytes) const {
    return address - begin <= size && bytes <= size - (address - begin);
  }
};

class Extents {
 public:
  // Throws std::bad_alloc.
  Extents();

  // Whatever was known of its addresses is forgotten.
  void add(const Extent& extent, std::unique_ptr<WrittenBytes> written = nullptr);
  // The latest to have been freed are remembered.
  void mark_freed(std::uintptr_t begin);
  void forget(std::uintptr_t from, std::uintptr_t to);
  // The one whose margins the address is within.
  [[nodiscard]] std::optional<Extent> around(std::uintptr_t address) const;
  // After device memory has moved to its own addresses. What unchecked kernels write is not known either.
  void drop_shifts_and_written_bytes();

  // Ordinary memory that kernels may use: what the program has imported, and the variables of modules.
  void add_foreign(std::uintptr_t begin, std::size_t size);
  void remove_foreign(std::uintptr_t begin);
  [[nodiscard]] std::optional<spirv::Bounds> foreign_around(std::uintptr_t address) const;

  // What rewritten kernels read. Its table has every live extent, for the roots within its margins.
  [[nodiscard]] spirv::Host& host() const { return host_; }
  // Lets roots in the granule of this one reach these bounds too, unless it has an entry. That lasts until `unlearn`.
  void learn(std::uintptr_t root, const spirv::Bounds& bounds);
  void unlearn();

 private:
  struct Entry {
    Extent extent;
    std::unique_ptr<WrittenBytes> written;
    std::uint32_t index = 0;  // in the host's bounds
  };

  [[nodiscard]] std::atomic_ref<std::uint32_t> entry_for(std::uintptr_t address) const;
  std::uint32_t new_index(const spirv::Bounds& bounds);
  void withdraw(Entry& entry);
  void erase(std::uintptr_t from, std::uintptr_t to);

  mutable std::mutex mutex_;
  std::map<std::uintptr_t, Entry> entries_;  // by their outer starts
  std::deque<std::uintptr_t> freed_;
  std::map<std::uintptr_t, std::size_t> foreign_;
  spirv::Host& host_;
  std::uint32_t indexes_ = 1;
  std::deque<std::uint32_t> spare_indexes_;
  std::vector<std::pair<std::uintptr_t, std::uint32_t>> learned_;
};

}  // namespace zesim
