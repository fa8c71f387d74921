// Compiled code from earlier runs. A rewritten module takes several times as long to compile as the original.
//
// ZESIM_CACHE names the folder, whose size `zeleak run` bounds. Processes share it with no lock: a file is renamed into
// its place whole, and starts with a hash of the rest. One that cannot be read or written costs only time.
#pragma once

#include "simulator/cpu/opencl.hpp"

namespace zesim::opencl {

// As `build`.
std::shared_ptr<Program> build_or_load(const std::vector<Source>& sources);

}  // namespace zesim::opencl
