// A module, as its kernels see it.
#pragma once

#include <optional>

#include "simulator/checks/program.hpp"
#include "simulator/spirv/interface.hpp"

namespace zesim {

struct Module {
  static constexpr std::string_view kKind = "module";
  std::vector<opencl::Source> sources;
  // Of all sources together. Nothing if one is not SPIR-V, as it may be where kernels do not execute.
  std::optional<spirv::Interface> interface;
  bool awaits_link = false;
  std::shared_ptr<Program> program;
  std::map<std::string, std::string> variables;  // with no program to hold them
};

}  // namespace zesim
