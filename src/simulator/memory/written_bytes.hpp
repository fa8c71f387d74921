// Which bytes of one allocation have been written. Any thread may call in.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace zesim {

// Relaxed order does: a program must order a read after the write that it depends on.
class WrittenBytes {
 public:
  // calloc leaves a large block untouched.
  explicit WrittenBytes(std::size_t size)
      : words_(static_cast<std::uint64_t*>(std::calloc(size / kBits + 1, sizeof(std::uint64_t))), std::free) {
    if (!words_) throw std::bad_alloc();
  }

  void assign(std::size_t from, std::size_t to, bool is_written) {
    for (; from < to; from = next_word(from)) {
      const std::uint64_t mask = mask_of(from, to);
      if ((word(from).load(std::memory_order_relaxed) & mask) == (is_written ? mask : 0)) continue;
      is_written ? word(from).fetch_or(mask, std::memory_order_relaxed)
                 : word(from).fetch_and(~mask, std::memory_order_relaxed);
    }
  }

  // The first such byte, or `to`.
  [[nodiscard]] std::size_t find(std::size_t from, std::size_t to, bool is_written) const {
    for (; from < to; from = next_word(from)) {
      const std::uint64_t bits = word(from).load(std::memory_order_relaxed);
      if (const std::uint64_t found = (is_written ? bits : ~bits) & mask_of(from, to)) {
        return from / kBits * kBits + static_cast<std::size_t>(std::countr_zero(found));
      }
    }
    return to;
  }

 private:
  static constexpr std::size_t kBits = 64;

  static std::size_t next_word(std::size_t byte) { return (byte / kBits + 1) * kBits; }
  // The part of the range that is in the word of its start.
  static std::uint64_t mask_of(std::size_t from, std::size_t to) {
    return UINT64_MAX >> (kBits - (std::min(to, next_word(from)) - from)) << (from % kBits);
  }
  [[nodiscard]] std::atomic_ref<std::uint64_t> word(std::size_t byte) const {
    return std::atomic_ref(words_.get()[byte / kBits]);
  }

  std::unique_ptr<std::uint64_t, void (*)(void*)> words_;
};

}  // namespace zesim
