#include "simulator/spirv/roots.hpp"

#include <algorithm>

namespace zesim::spirv {
namespace {

// The pointer that this one is an offset or a cast of, or 0.
Id source_of(const Instruction& definition, const Index& index) {
  const std::size_t first = definition.op == spv::OpSpecConstantOp ? 1 : 0;
  switch (first == 1 ? definition[0] : static_cast<std::uint32_t>(definition.op)) {
    case spv::OpAccessChain:
    case spv::OpInBoundsAccessChain:
    case spv::OpPtrAccessChain:
    case spv::OpInBoundsPtrAccessChain:
    case spv::OpBitcast:
    case spv::OpCopyObject:
    case spv::OpPtrCastToGeneric:
    case spv::OpGenericCastToPtr:
    case spv::OpGenericCastToPtrExplicit:
    case spv::OpPtrCastToCrossWorkgroupINTEL:
    case spv::OpCrossWorkgroupCastToPtrINTEL:
      return index.pointer_type_of(definition[first]) != nullptr ? definition[first] : 0;
    default:
      return 0;
  }
}

// The values that an instruction chooses from, stores, returns or passes.
Words values_in(const Instruction& instruction) {
  const Words& operands = instruction.operands;
  switch (instruction.op) {
    case spv::OpPhi: {
      Words values;
      for (std::size_t i = 0; i < operands.size(); i += 2) values.push_back(operands[i]);
      return values;
    }
    case spv::OpSelect:
      return {instruction[1], instruction[2]};
    case spv::OpStore:
      return {instruction[1]};
    case spv::OpCompositeInsert:
    case spv::OpConvertPtrToU:
    case spv::OpBitcast:
    case spv::OpReturnValue:
      return {instruction[0]};
    case spv::OpCompositeConstruct:
    case spv::OpFunctionCall:
    case spv::OpFunctionPointerCallINTEL:
      return operands;
    default:
      return {};
  }
}

}  // namespace

// A phi or select has the root of its inputs if they all have the same, as the pointer that walks through an array in a
// loop does. Otherwise it is a root itself.
Roots::Roots(const Function& function, const Index& index, bool is_kernel)
    : function_(function), index_(index), is_kernel_(is_kernel) {
  std::vector<const Instruction*> choices;
  for (const Instruction& each : function.body) {
    if ((each.op != spv::OpPhi && each.op != spv::OpSelect) || index.pointer_type_of(each.result) == nullptr) continue;
    choices.push_back(&each);
    of_choices_[each.result] = 0;
  }
  // An entry changes at most twice: to its first root, and then to itself.
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Instruction* choice : choices) {
      Id& known = of_choices_[choice->result];
      for (const Id input : values_in(*choice)) {
        const Id root = of(input);
        if (root == 0 || root == known || known == choice->result) continue;
        known = known == 0 ? root : choice->result;
        has_changed = true;
      }
    }
  }
  for (auto& [choice, root] : of_choices_) {
    if (root == 0) root = choice;
  }
}

Id Roots::base_of(Id pointer) const {
  constexpr int kLongestChain = 1 << 16;
  for (int steps = 0; steps < kLongestChain; ++steps) {
    const Id source = source_of(index_[pointer], index_);
    if (source == 0) return pointer;
    pointer = source;
  }
  throw Unsupported("a pointer is derived from itself");
}

Id Roots::of(Id pointer) const {
  const Id base = base_of(pointer);
  const auto choice = of_choices_.find(base);
  return choice != of_choices_.end() ? choice->second : base;
}

Root Roots::describe(Id root) const {
  using Kind = Root::Kind;
  const Instruction* type = index_.pointer_type_of(root);
  if (type == nullptr) throw Unsupported("a pointer is derived from a value of another type");
  const std::uint32_t storage = (*type)[0];
  const bool is_local = storage == spv::StorageClassWorkgroup;
  if (storage == spv::StorageClassFunction || storage == spv::StorageClassInput) return {Kind::private_memory};
  if (index_[root].op == spv::OpVariable) {
    const std::uint64_t size = index_.layout((*type)[1]).size;
    return {is_local && size != 0 ? Kind::local_variable : Kind::variable, size};
  }
  const auto parameter = std::ranges::find(function_.parameters, root, &Instruction::result);
  if (is_local && is_kernel_ && parameter != function_.parameters.end()) {
    return {Kind::local_argument, static_cast<std::uint64_t>(parameter - function_.parameters.begin())};
  }
  if (is_local) return {Kind::local_pointer};
  return {storage == spv::StorageClassGeneric ? Kind::generic_pointer : Kind::global_pointer};
}

std::vector<Id> Roots::handed_on_by(const Instruction& instruction) const {
  std::vector<Id> roots;
  for (const Id value : values_in(instruction)) {
    if (index_.pointer_type_of(value) == nullptr) continue;
    const Id root = of(value);
    const bool is_followed = index_.pointer_type_of(instruction.result) != nullptr && of(instruction.result) == root;
    if (!is_followed && std::ranges::count(roots, root) == 0) roots.push_back(root);
  }
  return roots;
}

bool has_addresses_in_variables(const Module& module, const Index& index) {
  return std::ranges::any_of(module.globals, [&](const Instruction& each) {
    const bool is_composite = each.op == spv::OpConstantComposite || each.op == spv::OpSpecConstantComposite;
    const bool is_cast = each.op == spv::OpSpecConstantOp && each[0] == spv::OpConvertPtrToU;
    if (!is_composite && !is_cast && each.op != spv::OpVariable) return false;
    return std::any_of(each.operands.begin() + (is_composite || each.operands.empty() ? 0 : 1), each.operands.end(),
                       [&](Id part) { return index.pointer_type_of(part) != nullptr && !index.constant(part); });
  });
}

}  // namespace zesim::spirv
