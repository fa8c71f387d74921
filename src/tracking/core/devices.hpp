// Numbers devices in the order in which the program first lists them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "ledger/format.hpp"

namespace zeleak::tracking {

class Devices {
 public:
  void add(std::uint64_t handle) { enter(handle, std::nullopt); }
  // For a sub-device, or the driver's value of a wrapped one.
  void add_as(std::uint64_t handle, std::uint64_t same_as);

  // For SYCL's handle of a device.
  void add_numbered(std::uint64_t handle, std::uint8_t number) { enter(handle, number); }

  // ledger::kNoDevice if it was never listed.
  [[nodiscard]] std::uint8_t number_of(std::uint64_t handle) const;

 private:
  void enter(std::uint64_t handle, std::optional<std::uint64_t> number);

  // The number above the handle, in one word. Filled from the front by compare-and-swap, so there is no lock.
  std::array<std::atomic<std::uint64_t>, ledger::kNoDevice> slots_{};
};

}  // namespace zeleak::tracking
