#include "simulator/spirv/accesses.hpp"

#include <spirv/unified1/OpenCL.std.h>

#include <bit>

namespace zesim::spirv {
namespace {

using Accesses = std::vector<Access>;

Id pointee_of(const Index& index, Id pointer) {
  const Instruction* type = index.pointer_type_of(pointer);
  if (type == nullptr) throw Unsupported("it accesses memory through a pointer with no type");
  return (*type)[1];
}

std::uint32_t components_of(const Index& index, Id type) {
  return index.defines(type) && index[type].op == spv::OpTypeVector ? index[type][1] : 1;
}

// A vector of three has the size of four, but the last is not touched.
std::uint64_t touched_bytes(const Index& index, Id type) {
  const std::uint32_t components = components_of(index, type);
  return index.layout(type).size / std::bit_ceil(std::uint64_t{components}) * components;
}

Access to_pointee(const Instruction& instruction, const Index& index, std::size_t pointer, Use use) {
  return {pointer, use, touched_bytes(index, pointee_of(index, instruction[pointer]))};
}

// The copy of a struct has a constant size, and must keep it to be compiled into plain loads and stores.
Access of_bytes(const Instruction& instruction, const Index& index, std::size_t pointer, Use use, std::size_t count) {
  constexpr std::uint64_t kLargestFixed = 4096;
  const auto bytes = index.constant(instruction[count]);
  return bytes && *bytes <= kLargestFixed ? Access{pointer, use, *bytes} : Access{pointer, use, 1, count};
}

Accesses unknown_uses(const Instruction& instruction, const Index& index, std::size_t first) {
  Accesses all;
  for (std::size_t i = first; i < instruction.operands.size(); ++i) {
    if (index.pointer_type_of(instruction[i]) != nullptr) all.push_back({i, Use::unknown});
  }
  return all;
}

// Its operands start with the set and the number. A load goes on with the offset and the pointer, and a store has its
// data before those.
Accesses of_opencl_function(const Instruction& instruction, const Index& index) {
  const auto vector = [&](Use use, bool is_aligned) {
    const std::size_t offset = use == Use::read ? 2 : 3;
    const std::uint64_t count = components_of(index, use == Use::read ? instruction.type : index[instruction[2]].type);
    const std::uint64_t each = index.layout(pointee_of(index, instruction[offset + 1])).size;
    return Accesses{{.pointer = offset + 1,
                     .use = use,
                     .bytes = count * each,
                     .offset = offset,
                     .step = (is_aligned ? std::bit_ceil(count) : count) * each}};
  };
  switch (instruction[1]) {
    case OpenCLLIB::Vloadn:
    case OpenCLLIB::Vload_half:
    case OpenCLLIB::Vload_halfn:
      return vector(Use::read, false);
    case OpenCLLIB::Vloada_halfn:
      return vector(Use::read, true);
    case OpenCLLIB::Vstoren:
    case OpenCLLIB::Vstore_half:
    case OpenCLLIB::Vstore_half_r:
    case OpenCLLIB::Vstore_halfn:
    case OpenCLLIB::Vstore_halfn_r:
      return vector(Use::write, false);
    case OpenCLLIB::Vstorea_halfn:
    case OpenCLLIB::Vstorea_halfn_r:
      return vector(Use::write, true);
    case OpenCLLIB::Fract:
    case OpenCLLIB::Frexp:
    case OpenCLLIB::Lgamma_r:
    case OpenCLLIB::Modf:
    case OpenCLLIB::Remquo:
    case OpenCLLIB::Sincos:
      return {to_pointee(instruction, index, instruction.operands.size() - 1, Use::write)};
    case OpenCLLIB::Printf:
      return unknown_uses(instruction, index, 3);  // the format must stay a constant
    default:
      return {};
  }
}

Accesses of_call(const Instruction& call, const Index& index, const std::set<std::string>& linked) {
  const std::string name = index.name(call[0]);
  if (name.starts_with("spirv.llvm_memset")) return {of_bytes(call, index, 1, Use::write, 3)};
  const bool is_built_in = index.function(call[0]).body.empty() && !linked.contains(name);
  // One that returns a pointer casts or annotates the one that it is given.
  return is_built_in && index.pointer_type_of(call.result) == nullptr ? unknown_uses(call, index, 1) : Accesses{};
}

// Its operands are the scope, the destination, the source, the count and the stride, which is for global memory.
Accesses of_group_copy(const Instruction& copy, const Index& index) {
  Accesses both{{1, Use::write}, {2, Use::read}};
  for (Access& side : both) {
    side.bytes = index.layout(pointee_of(index, copy[side.pointer])).size;
    side.count = 3;
    if ((*index.pointer_type_of(copy[side.pointer]))[0] != spv::StorageClassWorkgroup) side.stride = 4;
  }
  return both;
}

Access of_block(const Index& index, Use use, Id type) {
  const std::uint32_t rows = components_of(index, type);
  return {.use = use, .bytes = rows == 0 ? 0 : touched_bytes(index, type) / rows, .sub_group_rows = rows};
}

bool touches_nothing(spv::Op op) {
  // OpSubgroupBlockPrefetchINTEL, which Debian 12's headers lack.
  constexpr auto kBlockPrefetch = static_cast<spv::Op>(6221);
  constexpr auto kFirstOfExtensions = static_cast<spv::Op>(4096);
  return op < kFirstOfExtensions || op == kBlockPrefetch || op == spv::OpFunctionPointerCallINTEL ||
         op == spv::OpPtrCastToCrossWorkgroupINTEL || op == spv::OpCrossWorkgroupCastToPtrINTEL ||
         op == spv::OpRestoreMemoryINTEL || op == spv::OpLoopControlINTEL;
}

}  // namespace

bool is_volatile(const Instruction& instruction) {
  const std::size_t mask = instruction.op == spv::OpLoad ? 1 : 2;
  return (instruction.op == spv::OpLoad || instruction.op == spv::OpStore) && mask < instruction.operands.size() &&
         (instruction[mask] & spv::MemoryAccessVolatileMask) != 0;
}

Id scope_of_atomic(const Instruction& instruction) {
  const spv::Op op = instruction.op;
  const bool is_atomic = (op >= spv::OpAtomicLoad && op <= spv::OpAtomicXor) || op == spv::OpAtomicFlagTestAndSet ||
                         op == spv::OpAtomicFlagClear || op == spv::OpAtomicFAddEXT || op == spv::OpAtomicFMinEXT ||
                         op == spv::OpAtomicFMaxEXT;
  return is_atomic ? instruction[1] : 0;
}

bool stands_for_intrinsic(std::string_view function) { return function.starts_with("spirv.llvm_"); }

Accesses accesses_of(const Instruction& instruction, const Index& index, const std::set<std::string>& linked) {
  switch (instruction.op) {
    case spv::OpLoad:
    case spv::OpAtomicLoad:
      return {to_pointee(instruction, index, 0, Use::read)};
    case spv::OpStore:
    case spv::OpAtomicStore:
    case spv::OpAtomicFlagClear:
      return {to_pointee(instruction, index, 0, Use::write)};
    case spv::OpAtomicFlagTestAndSet:
    case spv::OpAtomicFAddEXT:
    case spv::OpAtomicFMinEXT:
    case spv::OpAtomicFMaxEXT:
      return {to_pointee(instruction, index, 0, Use::update)};
    case spv::OpCopyMemory:
      return {to_pointee(instruction, index, 1, Use::read), to_pointee(instruction, index, 0, Use::write)};
    case spv::OpCopyMemorySized:
      return {of_bytes(instruction, index, 1, Use::read, 2), of_bytes(instruction, index, 0, Use::write, 2)};
    case spv::OpGroupAsyncCopy:
      return of_group_copy(instruction, index);
    case spv::OpSubgroupBlockReadINTEL:
      return {of_block(index, Use::read, instruction.type)};
    case spv::OpSubgroupBlockWriteINTEL:
      return {of_block(index, Use::write, index[instruction[1]].type)};
    case spv::OpExtInst:
      return index[instruction[0]].text_at(0) == "OpenCL.std" ? of_opencl_function(instruction, index) : Accesses{};
    case spv::OpFunctionCall:
      return of_call(instruction, index, linked);
    default:
      if (instruction.op >= spv::OpAtomicExchange && instruction.op <= spv::OpAtomicXor) {
        return {to_pointee(instruction, index, 0, Use::update)};
      }
      if (touches_nothing(instruction.op) || unknown_uses(instruction, index, 0).empty()) return {};
      throw Unsupported("it gives a pointer to an instruction with the opcode " + std::to_string(instruction.op));
  }
}

}  // namespace zesim::spirv
