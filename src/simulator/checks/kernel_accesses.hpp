// Judges the accesses that a rewritten kernel's own check has not passed.
#pragma once

#include <mutex>

#include "channel.hpp"
#include "simulator/cpu/opencl.hpp"
#include "simulator/spirv/rewrite.hpp"

namespace zesim {

// Runs a rewritten kernel, and reports its faults. One runs at a time. It must be called without the lock.
void run_checked(const opencl::Kernel& code, const std::string& name, const spirv::Sites& sites,
                 const opencl::Launch& launch, const channel::Origin& origin);

// Held while one runs. It is taken before the lock.
std::mutex& checked_kernel_mutex();

}  // namespace zesim
