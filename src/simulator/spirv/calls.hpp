// Which functions of a module are kernels, and which can be given more parameters.
#pragma once

#include <set>

#include "simulator/spirv/module.hpp"

namespace zesim::spirv {

class CallGraph {
 public:
  CallGraph(const Module& module, const Index& index, bool is_linked);

  // Whether its parameters are always those of a launch.
  [[nodiscard]] bool is_kernel(Id function) const { return kernels_.contains(function); }
  // How many calls a function has, if they are all in this module and nothing else depends on its type. Otherwise 0.
  [[nodiscard]] std::size_t known_calls(Id function) const {
    const auto found = known_calls_.find(function);
    return found == known_calls_.end() ? 0 : found->second;
  }

 private:
  std::set<Id> kernels_;
  std::unordered_map<Id, std::size_t> known_calls_;
};

}  // namespace zesim::spirv
