// Adds types, constants and instructions to a module.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "simulator/spirv/module.hpp"

namespace zesim::spirv {

class Builder {
 public:
  // `module` starts as a copy of the one that is indexed.
  Builder(Module& module, const Index& index);

  Id new_id() { return module_.new_id(); }
  // A type or a constant. The specification allows most types only once, so one that the module has is taken.
  Id global(spv::Op op, Id type, const Words& operands);
  Id boolean() { return global(spv::OpTypeBool, 0, {}); }
  Id integer(std::uint32_t bits = 64) { return global(spv::OpTypeInt, 0, {bits, 0}); }
  Id pointer(std::uint32_t storage, Id pointee) { return global(spv::OpTypePointer, 0, {storage, pointee}); }
  Id number(std::uint64_t value);

  // These append to `code`.
  Id emit(spv::Op op, Id type, Words operands, Id result = 0);
  void emit_void(spv::Op op, Words operands) { code.push_back({op, 0, 0, std::move(operands)}); }
  void label(Id id) { code.push_back({spv::OpLabel, 0, block = id}); }
  // An operation whose result is a 64-bit integer.
  Id compute(spv::Op op, Words operands) { return emit(op, integer(), std::move(operands)); }
  // Any integer of the module's, as one of 64 bits.
  Id widened(Id value);
  // Reads the host's memory.
  Id load(Id address, std::uint32_t bits = 64);
  // Calls a function of the host's, which takes and returns 64-bit integers.
  Id call(std::uintptr_t pointer_to_function, const Words& arguments);
  // The value that the first work-item of the sub-group has.
  Id of_first_work_item(Id value);
  Id built_in(spv::BuiltIn which, std::string_view name, Id type);

  // Puts the declarations that all of the above need into their sections.
  void finish();

  std::vector<Instruction> code;
  Id block = 0;  // the label of the one that is being written

 private:
  Module& module_;
  const Index& index_;
  std::map<std::tuple<spv::Op, Id, Words>, Id> globals_;
  std::map<spv::BuiltIn, Id> built_ins_;
  std::set<spv::Capability> capabilities_{spv::CapabilityLinkage, spv::CapabilityInt8, spv::CapabilityInt64,
                                          spv::CapabilityFunctionPointersINTEL};
  std::vector<Instruction> decorations_;
  std::map<std::uintptr_t, Id> wrappers_;
  std::vector<Function> functions_;
};

}  // namespace zesim::spirv
