// Which memory an instruction touches.
#pragma once

#include <set>

#include "simulator/spirv/module.hpp"
#include "simulator/spirv/sites.hpp"

namespace zesim::spirv {

// It touches `bytes`, or that many for each element. Operands are given by their positions.
struct Access {
  std::size_t pointer = 0;
  Use use = Use::read;
  std::uint64_t bytes = 0;

  std::optional<std::size_t> count;   // of the elements
  std::optional<std::size_t> stride;  // from one to the next, in elements
  // The access starts so many steps of `step` bytes after the pointer.
  std::optional<std::size_t> offset;
  std::uint64_t step = 0;
  // Each work-item of the sub-group has this many elements, in as many rows.
  std::uint32_t sub_group_rows = 0;
};

// `linked` has the functions that other modules of the program define, which check their own accesses. Throws
// Unsupported for an instruction that is given a pointer and is not known.
std::vector<Access> accesses_of(const Instruction& instruction, const Index& index,
                                const std::set<std::string>& linked);

bool is_volatile(const Instruction& instruction);
// The id of the scope, or 0 if the instruction is no atomic.
Id scope_of_atomic(const Instruction& instruction);

// The CPU runtime ignores the body of such a function, and puts LLVM's intrinsic in its place.
bool stands_for_intrinsic(std::string_view function);

}  // namespace zesim::spirv
