#include "tracking/core/devices.hpp"

#include <algorithm>

namespace zeleak::tracking {
namespace {

constexpr int kHandleBits = 56;
constexpr std::uint64_t kHandleMask = (std::uint64_t{1} << kHandleBits) - 1;

}  // namespace

void Devices::enter(std::uint64_t handle, std::optional<std::uint64_t> number) {
  handle &= kHandleMask;
  if (handle == 0) return;
  std::uint64_t next = 0;
  for (std::atomic<std::uint64_t>& slot : slots_) {
    std::uint64_t held = 0;
    if (slot.compare_exchange_strong(held, number.value_or(next) << kHandleBits | handle)) return;
    if ((held & kHandleMask) == handle) return;
    next = std::max(next, (held >> kHandleBits) + 1);
  }
}

void Devices::add_as(std::uint64_t handle, std::uint64_t same_as) {
  if (const std::uint8_t number = number_of(same_as); number != ledger::kNoDevice) enter(handle, number);
}

std::uint8_t Devices::number_of(std::uint64_t handle) const {
  for (const std::atomic<std::uint64_t>& slot : slots_) {
    const std::uint64_t held = slot.load(std::memory_order_relaxed);
    if (held == 0) break;
    if (((held ^ handle) & kHandleMask) == 0) return static_cast<std::uint8_t>(held >> kHandleBits);
  }
  return ledger::kNoDevice;
}

}  // namespace zeleak::tracking
