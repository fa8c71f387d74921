#include "simulator/spirv/interface.hpp"

#include "simulator/spirv/module.hpp"

namespace zesim::spirv {
namespace {

// HostAccessINTEL of SPV_INTEL_global_variable_host_access, and of the extension that came before it. Debian 12's
// headers have neither.
constexpr spv::Decoration kHostAccess[] = {static_cast<spv::Decoration>(6188), static_cast<spv::Decoration>(6147)};

Parameter parameter_of(const Index& index, const Instruction& declared) {
  using Form = Parameter::Form;
  Id id = declared.type;
  if (index.decoration(declared.result, spv::DecorationFuncParamAttr, spv::FunctionParameterAttributeByVal) !=
      nullptr) {
    id = index[id][1];
  }
  Parameter parameter{Form::value, index.layout(id).size};
  if (!index.defines(id)) return parameter;  // its opcode is newer than the headers
  const Instruction& type = index[id];
  if (type.op == spv::OpTypePointer) {
    parameter.form = type[0] == spv::StorageClassWorkgroup ? Form::local_memory : Form::pointer;
  }
  if (type.op >= spv::OpTypeImage && type.op <= spv::OpTypeSampledImage) parameter.form = Form::image_or_sampler;
  for (std::size_t i = 0; type.op == spv::OpTypeStruct && i < type.operands.size(); ++i) {
    const bool is_padding =
        index.defines(type[i]) && index[type[i]].op == spv::OpTypeArray && index.layout(index[type[i]][0]).size == 1;
    if (!is_padding) parameter.members.push_back({index.layout(id).offsets.at(i), index.layout(type[i]).size});
  }
  return parameter;
}

void add_symbol(Interface& found, const Index& index, Id id) {
  const auto linkage = index.linkage(id);
  if (!linkage) return;
  if (!linkage->is_import) {
    found.exports.insert(linkage->name);
  } else if (linkage->name.find("__spirv_") == std::string::npos && !linkage->name.starts_with("llvm.")) {
    found.imports.insert(linkage->name);
  }
}

void add_variable(Interface& found, const Index& index, const Instruction& variable) {
  add_symbol(found, index, variable.result);
  if (variable[0] != spv::StorageClassCrossWorkgroup) return;
  const std::size_t size = index.layout(index[variable.type][1]).size;
  if (const auto linkage = index.linkage(variable.result)) found.variable_sizes[linkage->name] = size;
  for (const spv::Decoration which : kHostAccess) {
    if (const Instruction* named = index.decoration(variable.result, which)) {
      found.variable_sizes[named->text_at(3)] = size;
    }
  }
}

Interface interface_of(const Module& module) {
  const Index index(module);
  Interface found;
  std::map<Id, Kernel*> kernels;
  for (const Instruction& each : module.globals) {
    if (each.op == spv::OpEntryPoint) {
      Kernel* kernel = kernels[each[1]] = &(found.kernels[each.text_at(2)] = {});
      for (const Instruction& parameter : index.function(each[1]).parameters) {
        kernel->parameters.push_back(parameter_of(index, parameter));
      }
    } else if (each.op == spv::OpExecutionMode && each[1] == spv::ExecutionModeLocalSize) {
      kernels.at(each[0])->required_group_size = {each[2], each[3], each[4]};
    } else if (each.op == spv::OpExecutionMode && each[1] == spv::ExecutionModeSubgroupSize) {
      kernels.at(each[0])->required_sub_group_size = each[2];
    } else if (each.op == spv::OpVariable) {
      add_variable(found, index, each);
    } else if (const Instruction* id = index.decoration(each.result, spv::DecorationSpecId)) {
      found.constant_sizes[(*id)[2]] = index.layout(each.type).size;
    }
  }
  for (const Function& function : module.functions) add_symbol(found, index, function.head.result);
  return found;
}

}  // namespace

std::optional<Interface> read(std::string_view bytes) try {
  return interface_of(Module(bytes));
} catch (const std::logic_error&) {
  return std::nullopt;
}

}  // namespace zesim::spirv
