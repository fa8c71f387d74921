// The root of a pointer is the one that it was derived from, by offsets and casts. An access must stay inside the
// allocation of its root, whose bounds are looked up only once.
#pragma once

#include "simulator/spirv/module.hpp"
#include "simulator/spirv/sites.hpp"

namespace zesim::spirv {

// Those of one function's pointers.
class Roots {
 public:
  Roots(const Function& function, const Index& index, bool is_kernel);

  // Its definition dominates that of the pointer.
  [[nodiscard]] Id of(Id pointer) const;
  [[nodiscard]] Root describe(Id root) const;
  // The roots of the pointers that this instruction hands on, to where their root is no longer known.
  [[nodiscard]] std::vector<Id> handed_on_by(const Instruction& instruction) const;

 private:
  [[nodiscard]] Id base_of(Id pointer) const;

  const Function& function_;
  const Index& index_;
  bool is_kernel_;
  std::unordered_map<Id, Id> of_choices_;  // phis and selects; 0 while none of its inputs is known
};

// Whether the address of one variable is in the initial value of another, from where a kernel can load it.
bool has_addresses_in_variables(const Module& module, const Index& index);

}  // namespace zesim::spirv
