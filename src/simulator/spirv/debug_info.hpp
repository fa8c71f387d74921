// Follows the debug info of a function's body, to tell the source line of each instruction.
//
// icpx writes NonSemantic.Shader.DebugInfo.200. Clang writes OpenCL.DebugInfo.100, with its lines in OpLine.
#pragma once

#include <map>
#include <tuple>

#include "simulator/spirv/module.hpp"
#include "simulator/spirv/sites.hpp"

namespace zesim::spirv {

class DebugInfo {
 public:
  DebugInfo(const Module& module, const Index& index);

  [[nodiscard]] bool is_debug_info(const Instruction& instruction) const;
  // Is given every instruction of a body, in order.
  void follow(const Instruction& instruction);
  // Of the latest of those. Null if nothing is known.
  std::shared_ptr<const Place> place();

 private:
  enum class Flavour : std::uint8_t { opencl, non_semantic, non_semantic_with_columns };

  [[nodiscard]] const Instruction* entry(Id id) const;
  [[nodiscard]] std::uint32_t number(const Instruction& entry, std::size_t operand) const;
  std::shared_ptr<const std::string> text(Id string);
  std::shared_ptr<const Place> place_of(Id scope, Id file, std::uint32_t line, Id inlined_at, int depth);

  const Index& index_;
  std::map<Id, Flavour> sets_;
  std::map<Id, std::shared_ptr<const std::string>> texts_;
  std::map<std::tuple<Id, Id, std::uint32_t, Id>, std::shared_ptr<const Place>> places_;
  Id scope_ = 0;
  Id inlined_at_ = 0;
  Id file_ = 0;
  std::uint32_t line_ = 0;
};

}  // namespace zesim::spirv
