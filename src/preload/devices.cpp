#include "preload/devices.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "ledger/format.hpp"

namespace zeleak::preload {
namespace {

// The number above the handle, in one word. Filled from the front by compare-and-swap, so there is no lock.
constexpr int kHandleBits = 56;
constexpr std::uint64_t kHandleMask = (std::uint64_t{1} << kHandleBits) - 1;
constinit std::array<std::atomic<std::uint64_t>, ledger::kNoDevice> devices{};

void add(std::uint64_t handle, std::optional<std::uint64_t> number) {
  handle &= kHandleMask;
  if (handle == 0) return;
  std::uint64_t next = 0;
  for (std::atomic<std::uint64_t>& slot : devices) {
    std::uint64_t held = 0;
    if (slot.compare_exchange_strong(held, number.value_or(next) << kHandleBits | handle)) return;
    if ((held & kHandleMask) == handle) return;
    next = std::max(next, (held >> kHandleBits) + 1);
  }
}

}  // namespace

void add_device(std::uint64_t handle) { add(handle, std::nullopt); }

void add_device_as(std::uint64_t handle, std::uint64_t same_as) {
  if (const std::uint8_t number = device_number(same_as); number != ledger::kNoDevice) add(handle, number);
}

std::uint8_t device_number(std::uint64_t handle) {
  for (const std::atomic<std::uint64_t>& slot : devices) {
    const std::uint64_t held = slot.load(std::memory_order_relaxed);
    if (held == 0) break;
    if (((held ^ handle) & kHandleMask) == 0) return static_cast<std::uint8_t>(held >> kHandleBits);
  }
  return ledger::kNoDevice;
}

}  // namespace zeleak::preload
