#include "simulator/spirv/builder.hpp"

#include <algorithm>

namespace zesim::spirv {

Builder::Builder(Module& module, const Index& index) : module_(module), index_(index) {
  for (const Instruction& each : module.globals) {
    const bool is_plain_type = each.op >= spv::OpTypeVoid && each.op <= spv::OpTypeVector;
    if (is_plain_type || each.op == spv::OpTypePointer || each.op == spv::OpTypeFunction) {
      globals_.try_emplace({each.op, each.type, each.operands}, each.result);
    }
  }
}

Id Builder::global(spv::Op op, Id type, const Words& operands) {
  const auto [entry, is_new] = globals_.try_emplace({op, type, operands});
  if (is_new) module_.globals.push_back({op, type, entry->second = new_id(), operands});
  return entry->second;
}

Id Builder::number(std::uint64_t value) {
  return global(spv::OpConstant, integer(),
                {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)});
}

Id Builder::emit(spv::Op op, Id type, Words operands, Id result) {
  return code.emplace_back(Instruction{op, type, result != 0 ? result : new_id(), std::move(operands)}).result;
}

Id Builder::widened(Id value) { return index_[value].type == integer() ? value : compute(spv::OpUConvert, {value}); }

Id Builder::load(Id address, std::uint32_t bits) {
  const Id place = emit(spv::OpConvertUToPtr, pointer(spv::StorageClassCrossWorkgroup, integer(bits)), {address});
  const Id value = emit(spv::OpLoad, integer(bits), {place, spv::MemoryAccessAlignedMask, bits / 8});
  return bits == 64 ? value : compute(spv::OpUConvert, {value});
}

// The CPU runtime does not vectorize a kernel that has an indirect call. It does if that is in a function of its own.
Id Builder::call(std::uintptr_t pointer_to_function, const Words& arguments) {
  Id& wrapper = wrappers_[pointer_to_function];
  if (wrapper == 0) {
    const Id type = global(spv::OpTypeFunction, 0, Words(arguments.size() + 1, integer()));
    Function made{{spv::OpFunction, integer(), wrapper = new_id(), {spv::FunctionControlDontInlineMask, type}}};
    std::swap(code, made.body);
    code.push_back({spv::OpLabel, 0, new_id()});
    const Id address = load(number(pointer_to_function));
    Words operands{emit(spv::OpConvertUToPtr, pointer(spv::StorageClassFunction, type), {address})};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      made.parameters.push_back({spv::OpFunctionParameter, integer(), operands.emplace_back(new_id())});
    }
    emit_void(spv::OpReturnValue, {compute(spv::OpFunctionPointerCallINTEL, operands)});
    std::swap(code, made.body);
    functions_.push_back(std::move(made));
  }
  Words operands{wrapper};
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  return compute(spv::OpFunctionCall, std::move(operands));
}

Id Builder::of_first_work_item(Id value) {
  capabilities_.insert(spv::CapabilityGroups);
  const auto small = [&](std::uint32_t number) { return global(spv::OpConstant, integer(32), {number}); };
  return compute(spv::OpGroupBroadcast, {small(spv::ScopeSubgroup), value, small(0)});
}

Id Builder::built_in(spv::BuiltIn which, std::string_view name, Id type) {
  Id& variable = built_ins_[which];
  for (auto each = module_.globals.begin(); variable == 0 && each != module_.globals.end(); ++each) {
    if (each->op == spv::OpDecorate && (*each)[1] == spv::DecorationBuiltIn && (*each)[2] == which) {
      variable = (*each)[0];
    }
  }
  if (variable == 0) {
    const Id pointer_type = pointer(spv::StorageClassInput, type);
    module_.globals.push_back({spv::OpVariable, pointer_type, variable = new_id(), {spv::StorageClassInput}});
    Words linkage = words_of("__spirv_BuiltIn" + std::string(name));
    linkage.insert(linkage.begin(), {variable, spv::DecorationLinkageAttributes});
    linkage.push_back(spv::LinkageTypeImport);
    decorations_.push_back({spv::OpDecorate, 0, 0, std::move(linkage)});
    decorations_.push_back({spv::OpDecorate, 0, 0, {variable, spv::DecorationConstant}});
    decorations_.push_back({spv::OpDecorate, 0, 0, {variable, spv::DecorationBuiltIn, which}});
  }
  return emit(spv::OpLoad, type, {variable});
}

void Builder::finish() {
  std::ranges::move(functions_, std::back_inserter(module_.functions));
  std::vector<Instruction>& globals = module_.globals;
  for (Instruction& each : globals) {
    if (each.op != spv::OpEntryPoint) continue;
    const auto name_ends = static_cast<std::ptrdiff_t>(2 + words_of(each.text_at(2)).size());
    for (const auto& [which, variable] : built_ins_) {
      const auto listed = each.operands.begin() + std::min(name_ends, std::ssize(each.operands));
      if (std::count(listed, each.operands.end(), variable) == 0) each.operands.push_back(variable);
    }
  }

  const auto is_type = [](spv::Op op) { return op >= spv::OpTypeVoid && op <= spv::OpTypeForwardPointer; };
  globals.insert(std::ranges::find_if(globals, is_type, &Instruction::op), decorations_.begin(), decorations_.end());

  const auto declare = [&](spv::Op op, Words operands) {
    if (std::ranges::any_of(globals, [&](const auto& each) { return each.op == op && each.operands == operands; })) {
      return;
    }
    const auto place = std::ranges::find_if(globals, [](const auto& each) { return each.op != spv::OpCapability; });
    globals.insert(place, {op, 0, 0, std::move(operands)});
  };
  for (const spv::Capability each : capabilities_) declare(spv::OpCapability, {each});
  declare(spv::OpExtension, words_of("SPV_INTEL_function_pointers"));
}

}  // namespace zesim::spirv
