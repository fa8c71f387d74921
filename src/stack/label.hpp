// The label that goes with each call: the thread's own, or else that of the main thread. It needs no tracer.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zeleak::stack {

class Label {
 public:
  static constexpr std::size_t kLongest = 511;

  // For this thread. What is longer is cut off, and no text takes the label away.
  static void set(std::string_view text) noexcept;

  // Changes whenever a label does, and is 0 until the first. Relaxed order does: the program itself orders a label
  // against the calls that it means.
  static std::uint64_t version() noexcept { return version_.load(std::memory_order_relaxed); }

  // None while the main thread is changing the one that applies. It never waits, since a fork can leave that undone.
  static std::optional<std::string> current();

 private:
  static inline constinit std::atomic<std::uint64_t> version_ = 0;
};

}  // namespace zeleak::stack
