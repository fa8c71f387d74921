// Numbers devices in the order in which the program first lists them. A forked child keeps the numbers.
#pragma once

#include <cstdint>

namespace zeleak::preload {

void add_device(std::uint64_t handle);
// For a sub-device, or the driver's value of a wrapped one.
void add_device_as(std::uint64_t handle, std::uint64_t same_as);

// ledger::kNoDevice if it was never listed.
std::uint8_t device_number(std::uint64_t handle);

}  // namespace zeleak::preload
