#include "simulator/spirv/rewrite.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "simulator/spirv/accesses.hpp"
#include "simulator/spirv/builder.hpp"
#include "simulator/spirv/calls.hpp"
#include "simulator/spirv/debug_info.hpp"
#include "simulator/spirv/roots.hpp"

namespace zesim::spirv {
namespace {

// What the functions of one module share while they are rewritten.
struct Context {
  const Index& index;
  const CallGraph& calls;
  std::uintptr_t host;
  const std::set<std::string>& linked;
  const std::unordered_map<Id, std::uint32_t>& numbers;  // of the functions, in `sites`
  DebugInfo& debug_info;
  Builder& out;
  Sites& sites;

  // A function whose calls are all known takes its path. One that returns a pointer also takes a place for the root of
  // that pointer: without optimization, an accessor's operator[] is such a function.
  [[nodiscard]] bool takes_path(Id function) const { return calls.known_calls(function) != 0; }
  [[nodiscard]] bool returns_root(Id function) const {
    const Id type = index[function].type;
    return takes_path(function) && index.defines(type) && index[type].op == spv::OpTypePointer;
  }
};

class FunctionRewriter : Context {
 public:
  FunctionRewriter(const Context& context, const Function& function)
      : Context(context),
        function_(function),
        id_(function.head.result),
        roots_(function, index, calls.is_kernel(id_)) {}

  Function rewritten() {
    Function result = with_more_parameters();
    if (function_.body.empty()) return result;
    find_needed_roots();
    // A block's phis, and a function's variables, must stand together at its start.
    std::vector<const Instruction*> leading;
    bool is_first_block = true;
    for (const Instruction& each : function_.body) {
      debug_info.follow(each);
      if (debug_info.is_debug_info(each)) continue;
      if (each.op == spv::OpLabel) {
        out.label(original_block_ = each.result);
      } else if (each.op == spv::OpPhi || (each.op == spv::OpVariable && is_first_block)) {
        if (each.op == spv::OpPhi) phis_.push_back(out.code.size());
        out.code.push_back(*leading.emplace_back(&each));
      } else {
        if (std::exchange(is_first_block, false)) begin_function();
        for (const Instruction* earlier : std::exchange(leading, {})) {
          announce_what_is_handed_on(*earlier);
          if (earlier->op == spv::OpPhi) look_up(earlier->result);
        }
        rewrite(each);
      }
      last_parts_[original_block_] = out.block;
    }
    for (const std::size_t position : phis_) {
      Words& operands = out.code[position].operands;
      for (std::size_t i = 1; i < operands.size(); i += 2) operands[i] = last_parts_.at(operands[i]);
    }
    result.body = std::exchange(out.code, {});
    return result;
  }

 private:
  // The ids of a root's value and of its Bounds, as 64-bit integers.
  struct Lookup {
    Id root = 0;
    Id begin = 0;
    Id size = 0;
    Id shift = 0;
  };

  Function with_more_parameters() {
    Function result{function_.head, function_.parameters};
    if (!takes_path(id_)) return result;
    result.parameters.push_back({spv::OpFunctionParameter, out.integer(), path_ = out.new_id()});
    if (returns_root(id_)) {
      const Id type = out.pointer(spv::StorageClassFunction, out.integer());
      result.parameters.push_back({spv::OpFunctionParameter, type, own_root_slot_ = out.new_id()});
    }
    Words signature{result.head.type};
    for (const Instruction& parameter : result.parameters) signature.push_back(parameter.type);
    result.head.operands.at(1) = out.global(spv::OpTypeFunction, 0, signature);
    return result;
  }

  std::vector<Access> checked_accesses_of(const Instruction& instruction) const {
    std::vector<Access> accesses = accesses_of(instruction, index, linked);
    std::erase_if(accesses, [&](const Access& access) {
      const Root root = roots_.describe(roots_.of(instruction[access.pointer]));
      return access.use == Use::unknown ? !root.is_dynamic() : !root.is_checked();
    });
    return accesses;
  }

  void find_needed_roots() {
    for (const Instruction& each : function_.body) {
      if (debug_info.is_debug_info(each)) continue;
      for (const Access& access : checked_accesses_of(each)) needs_bounds_.insert(roots_.of(each[access.pointer]));
      calls_for_roots_ |= each.op == spv::OpFunctionCall && returns_root(each[0]);
    }
  }

  void begin_function() {
    if (calls_for_roots_) {
      callees_root_slot_ =
          out.emit(spv::OpVariable, out.pointer(spv::StorageClassFunction, out.integer()), {spv::StorageClassFunction});
    }
    if (path_ == 0) path_ = out.number(0);
    for (const Id root : needs_bounds_) {
      if (index.is_global(root) || index[root].op == spv::OpFunctionParameter) look_up(root);
    }
  }

  Id value_of_root(Id root) {
    const auto returned = returned_roots_.find(root);
    return returned != returned_roots_.end() ? returned->second : out.compute(spv::OpConvertPtrToU, {root});
  }

  // Just after the definition of what may be a root.
  void look_up(Id root) {
    if (!needs_bounds_.contains(root)) return;
    const Id value = value_of_root(root);
    const Root described = roots_.describe(root);
    if (!described.is_dynamic()) {
      if (described.kind == Root::Kind::local_argument &&
          described.value >= std::extent_v<decltype(Host::local_bytes)>) {
        throw Unsupported("a kernel has too many arguments");
      }
      const Id size =
          described.kind == Root::Kind::local_variable
              ? out.number(described.value)
              : out.load(out.number(host + offsetof(Host, local_bytes) + described.value * sizeof(Host::Word)));
      lookups_[root] = {value, value, size, out.number(0)};
      return;
    }
    const auto element = [&](std::size_t array, std::size_t each, Id position) {
      return out.compute(spv::OpIAdd,
                         {out.number(host + array), out.compute(spv::OpIMul, {position, out.number(each)})});
    };
    const Id granule =
        out.compute(spv::OpBitwiseAnd, {out.compute(spv::OpShiftRightLogical, {value, out.number(kGranuleBits)}),
                                        out.load(out.number(host + offsetof(Host, granule_mask)))});
    const Id bounds = element(offsetof(Host, bounds), sizeof(Bounds),
                              out.load(element(offsetof(Host, table), sizeof(std::uint32_t), granule), 32));
    const auto field = [&](std::size_t offset) {
      return out.load(out.compute(spv::OpIAdd, {bounds, out.number(offset)}));
    };
    lookups_[root] = {value, field(offsetof(Bounds, begin)), field(offsetof(Bounds, size)),
                      field(offsetof(Bounds, shift))};
  }

  Id new_site(Id root, const Access& access = {}, Sharing sharing = Sharing::none) {
    sites.sites.push_back(
        {roots_.describe(root), access.use, access.count.has_value(), numbers.at(id_), debug_info.place(), sharing});
    sites.may_write_for_host |= sharing == Sharing::system && access.use != Use::read;
    return out.number(sites.sites.size() - 1);
  }

  Id site_of_access(const Instruction& instruction, const Access& access, Id root) {
    const Id scope = scope_of_atomic(instruction);
    if (scope == 0) return new_site(root, access, is_volatile(instruction) ? Sharing::system : Sharing::none);
    if (const auto known = index.constant(scope)) {
      return new_site(root, access, *known == spv::ScopeCrossDevice ? Sharing::system : Sharing::device);
    }
    // Without optimization, the scope is known only at run time.
    const Id is_system =
        out.emit(spv::OpIEqual, out.boolean(), {out.widened(scope), out.number(spv::ScopeCrossDevice)});
    return out.compute(spv::OpSelect,
                       {is_system, new_site(root, access, Sharing::system), new_site(root, access, Sharing::device)});
  }

  Id call_host(std::size_t function, Words arguments) {
    const Id type = out.global(spv::OpTypeVector, 0, {out.integer(), 3});
    const Id work_item = out.built_in(spv::BuiltInGlobalInvocationId, "GlobalInvocationId", type);
    for (std::uint32_t i = 0; i < 3; ++i) arguments.push_back(out.compute(spv::OpCompositeExtract, {work_item, i}));
    return out.call(host + function, arguments);
  }

  void announce_what_is_handed_on(const Instruction& instruction) {
    if (instruction.op == spv::OpFunctionCall && index.function(instruction[0]).body.empty() &&
        !linked.contains(index.name(instruction[0]))) {
      return;
    }
    for (const Id root : roots_.handed_on_by(instruction)) {
      const Root described = roots_.describe(root);
      if (described.is_dynamic() || described.kind == Root::Kind::private_memory) continue;
      sites.hides_variables |= described.kind == Root::Kind::variable && described.value == 0;
      call_host(offsetof(Host, announce), {new_site(root), value_of_root(root)});
    }
  }

  void rewrite(const Instruction& original) {
    announce_what_is_handed_on(original);
    Instruction instruction = original;
    if (original.op == spv::OpFunctionCall && takes_path(original[0])) pass_path(instruction);
    if (original.op == spv::OpReturnValue && own_root_slot_ != 0) {
      out.emit_void(spv::OpStore, {own_root_slot_, value_of_root(roots_.of(original[0]))});
    }

    const std::vector<Access> accesses = checked_accesses_of(original);
    if (!accesses.empty() && (original.op == spv::OpLoad || original.op == spv::OpStore)) {
      check_and_repeat(original, accesses.front());
    } else {
      for (const Access& access : accesses) check_and_shift(original, access, instruction);
      out.code.push_back(std::move(instruction));
    }

    if (original.op == spv::OpFunctionCall && returns_root(original[0])) {
      returned_roots_[original.result] = out.compute(spv::OpLoad, {callees_root_slot_});
    }
    look_up(original.result);
  }

  void pass_path(Instruction& call) {
    Callee& callee = sites.functions[numbers.at(call[0])];
    const Id shifted = out.compute(spv::OpShiftLeftLogical, {path_, out.number(static_cast<unsigned>(callee.bits))});
    call.operands.push_back(out.compute(spv::OpBitwiseOr, {shifted, out.number(callee.calls.size())}));
    callee.calls.push_back({numbers.at(id_), debug_info.place()});
    if (returns_root(call[0])) call.operands.push_back(callees_root_slot_);
  }

  Id size_of(const Instruction& instruction, const Access& access) {
    if (access.bytes > kLargestAccess) throw Unsupported("it loads or stores a value of more than 1 MiB");
    const Id one = out.number(1);
    Id elements = 0;
    if (access.count) elements = out.widened(instruction[*access.count]);
    if (access.stride) {
      const Id last = out.compute(
          spv::OpIMul, {out.compute(spv::OpISub, {elements, one}), out.widened(instruction[*access.stride])});
      elements = out.compute(spv::OpSelect, {out.emit(spv::OpIEqual, out.boolean(), {elements, out.number(0)}),
                                             elements, out.compute(spv::OpIAdd, {last, one})});
    }
    // The whole sub-group must come to the same verdict, so each work-item checks the bytes of all.
    if (access.sub_group_rows != 0) {
      const auto size = [&](spv::BuiltIn which, std::string_view name) {
        return out.compute(spv::OpUConvert, {out.built_in(which, name, out.integer(32))});
      };
      const Id full_rows = out.compute(
          spv::OpIMul, {size(spv::BuiltInSubgroupMaxSize, "SubgroupMaxSize"), out.number(access.sub_group_rows - 1)});
      elements = out.compute(spv::OpIAdd, {full_rows, size(spv::BuiltInSubgroupSize, "SubgroupSize")});
    }
    return elements == 0 ? out.number(access.bytes) : out.compute(spv::OpIMul, {elements, out.number(access.bytes)});
  }

  // Branches on the check. Each branch gives `use` its shift, and the result is a phi of what that returns.
  template <class Action>
  void check(const Instruction& instruction, const Access& access, Id type, Id result, Action use) {
    const Id root = roots_.of(instruction[access.pointer]);
    const Lookup& bounds = lookups_.at(root);
    const Id size = size_of(instruction, access);
    Id address = out.compute(spv::OpConvertPtrToU, {instruction[access.pointer]});
    if (access.offset) {
      const Id steps = out.compute(spv::OpIMul, {out.widened(instruction[*access.offset]), out.number(access.step)});
      address = out.compute(spv::OpIAdd, {address, steps});
    }
    const Id room = out.compute(
        spv::OpSelect, {out.emit(spv::OpULessThan, out.boolean(), {bounds.size, size}), out.number(0),
                        out.compute(spv::OpIAdd, {out.compute(spv::OpISub, {bounds.size, size}), out.number(1)})});
    const Id fits =
        out.emit(spv::OpULessThan, out.boolean(), {out.compute(spv::OpISub, {address, bounds.begin}), room});

    const Id fast = out.new_id();
    const Id slow = out.new_id();
    const Id after = out.new_id();
    constexpr std::uint32_t kOdds = 1 << 20;
    out.emit_void(spv::OpBranchConditional, {fits, fast, slow, kOdds, 1});
    out.label(fast);
    const Id if_fast = use(bounds.shift);
    out.emit_void(spv::OpBranch, {after});
    out.label(slow);
    const Id site = site_of_access(instruction, access, root);
    const Id if_slow = use(call_host(offsetof(Host, check), {site, path_, bounds.root, address, size}));
    // This loop never repeats, but LLVM cannot know that. Its vectorizer jumps over a loop that no lane enters, whereas
    // it runs a plain branch with an empty mask. And a call after the access keeps it from merging the two branches.
    const Id answer = out.call(host + offsetof(Host, zero), {});
    out.emit_void(spv::OpBranchConditional,
                  {out.emit(spv::OpIEqual, out.boolean(), {answer, out.number(0)}), after, slow});
    out.label(after);
    if (type != 0) out.emit(spv::OpPhi, type, {if_fast, fast, if_slow, slow}, result);
  }

  // By an offset, not through an integer, so that the vectorizer still sees which accesses are consecutive.
  Id shifted(Id pointer, Id shift) {
    const Instruction& type = *index.pointer_type_of(pointer);
    const Id bytes = out.pointer(type[0], out.integer(8));
    if (bytes == type.result) return out.emit(spv::OpPtrAccessChain, bytes, {pointer, shift});
    const Id moved = out.emit(spv::OpPtrAccessChain, bytes, {out.emit(spv::OpBitcast, bytes, {pointer}), shift});
    return out.emit(spv::OpBitcast, type.result, {moved});
  }

  // A plain load or store stands in both branches. After a phi of their addresses it could only be a gather.
  void check_and_repeat(const Instruction& original, const Access& access) {
    check(original, access, original.type, original.result, [&](Id shift) {
      Instruction copy = original;
      copy.operands[access.pointer] = shifted(original[access.pointer], shift);
      if (copy.result != 0) copy.result = out.new_id();
      return out.code.emplace_back(std::move(copy)).result;
    });
  }

  // Any other instruction stands once, after the branches: the work-items of a group may have to reach it together.
  void check_and_shift(const Instruction& original, const Access& access, Instruction& instruction) {
    Id shift = out.new_id();
    check(original, access, out.integer(), shift, [](Id each) { return each; });
    // The vectorizer crashes on a group's copy unless it can see that all work-items give the same arguments.
    if (original.op == spv::OpGroupAsyncCopy) shift = out.of_first_work_item(shift);
    instruction.operands[access.pointer] = shifted(original[access.pointer], shift);
    if (!access.count) return;
    const Id type = index[original[*access.count]].type;
    const Id is_skipped = out.emit(spv::OpIEqual, out.boolean(), {shift, out.number(kSkip)});
    instruction.operands[*access.count] = out.emit(
        spv::OpSelect, type, {is_skipped, out.global(spv::OpConstantNull, type, {}), instruction[*access.count]});
  }

  const Function& function_;
  Id id_;
  Roots roots_;
  std::set<Id> needs_bounds_;
  bool calls_for_roots_ = false;
  Id path_ = 0;
  Id own_root_slot_ = 0;
  Id callees_root_slot_ = 0;
  std::unordered_map<Id, Id> returned_roots_;  // by the result of the call
  std::unordered_map<Id, Lookup> lookups_;
  // A check splits its block, and the phis of the next block must name the last part.
  Id original_block_ = 0;
  std::unordered_map<Id, Id> last_parts_;
  std::vector<std::size_t> phis_;  // their positions in the new body
};

}  // namespace

std::string rewrite(std::string_view code, std::uintptr_t host, const std::set<std::string>& linked, Sites& sites) {
  const Module module(code);
  const Index index(module);
  for (const Instruction& each : module.globals) {
    if (each.op == spv::OpTypeVector && index[each[0]].op == spv::OpTypePointer) {
      throw Unsupported("it has vectors of pointers");
    }
  }
  const CallGraph calls(module, index, !linked.empty());
  DebugInfo debug_info(module, index);
  sites.hides_variables |= !linked.empty() || has_addresses_in_variables(module, index);

  std::unordered_map<Id, std::uint32_t> numbers;
  for (const Function& function : module.functions) {
    numbers[function.head.result] = static_cast<std::uint32_t>(sites.functions.size());
    sites.functions.push_back({.bits = static_cast<int>(std::bit_width(calls.known_calls(function.head.result)))});
  }

  Module result = module;
  std::erase_if(result.globals, [&](const Instruction& each) { return debug_info.is_debug_info(each); });
  Builder out(result, index);
  const Context context{index, calls, host, linked, numbers, debug_info, out, sites};
  for (std::size_t i = 0; i < module.functions.size(); ++i) {
    result.functions[i] = FunctionRewriter(context, module.functions[i]).rewritten();
  }
  out.finish();
  return result.bytes();
}

}  // namespace zesim::spirv
