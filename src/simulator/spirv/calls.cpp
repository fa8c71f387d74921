#include "simulator/spirv/calls.hpp"

#include <algorithm>

#include "simulator/spirv/accesses.hpp"

namespace zesim::spirv {

CallGraph::CallGraph(const Module& module, const Index& index, bool is_linked) {
  std::set<Id> entries;
  std::set<std::string> entry_names;
  bool takes_addresses = false;
  for (const Instruction& each : module.globals) {
    if (each.op == spv::OpEntryPoint) {
      entries.insert(each[1]);
      entry_names.insert(each.text_at(2));
    }
    takes_addresses |= each.op == spv::OpCapability &&
                       (each[0] == spv::CapabilityFunctionPointersINTEL || each[0] == spv::CapabilityDeviceEnqueue);
  }
  for (const Function& function : module.functions) {
    for (const Instruction& each : function.body) {
      if (each.op == spv::OpFunctionCall) ++known_calls_[each[0]];
    }
  }
  for (const Function& function : module.functions) {
    const Id id = function.head.result;
    const std::string name = index.name(id);
    // LLVM's translator wraps a kernel in an entry point of the same name. Reading the module, it drops the wrapper.
    const bool is_wrapped = !entries.contains(id) && entry_names.contains(name);
    if ((entries.contains(id) && known_calls(id) == 0) || (is_wrapped && known_calls(id) == 1)) kernels_.insert(id);
    if (entries.contains(id) || is_wrapped || takes_addresses || function.body.empty() || stands_for_intrinsic(name) ||
        (is_linked && index.linkage(id))) {
      known_calls_.erase(id);
    }
  }
}

}  // namespace zesim::spirv
