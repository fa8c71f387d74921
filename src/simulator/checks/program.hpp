// Compiled code, which checks its accesses if that is wanted and can be done.
#pragma once

#include "channel.hpp"
#include "simulator/cpu/opencl.hpp"
#include "simulator/spirv/sites.hpp"

namespace zesim {

struct Program {
  // It needs no lock. Throws opencl::Error.
  explicit Program(const std::vector<opencl::Source>& sources);

  // The others need the lock. `run` lets other threads in. Both throw opencl::Error.
  [[nodiscard]] std::shared_ptr<opencl::Kernel> find_kernel(const std::string& name) const;
  void run(const opencl::Kernel& kernel, const std::string& name, const opencl::Launch& launch,
           const channel::Origin& origin) const;
  // Null if it has no such variable.
  [[nodiscard]] void* find_variable(const std::string& name, std::size_t& size) const;

 private:
  std::shared_ptr<opencl::Program> code_;
  std::optional<spirv::Sites> sites_;  // if it is checked
  std::string why_unchecked_;
};

}  // namespace zesim
