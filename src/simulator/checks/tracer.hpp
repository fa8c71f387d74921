// The simulator's end of the channel. Any thread may call in.
#pragma once

#include "channel.hpp"

namespace zesim {

// With no tracer in the process, this one prints each fault.
const channel::Tracer& tracer();

// What is wrong with an address that is in no allocation, and never was as far as is known.
channel::Problem problem_with_stray(std::uintptr_t address, std::size_t size);

}  // namespace zesim
