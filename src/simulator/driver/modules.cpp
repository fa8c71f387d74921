// Modules and their logs. Unless kernels are to execute, nothing is compiled: any input builds that does not ask to
// fail.
#include "simulator/driver/modules.hpp"

#include <span>
#include <sstream>

#include "simulator/core/notes.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/entry.hpp"
#include "simulator/driver/machine.hpp"

namespace zesim {
namespace {

using opencl::Source;

constexpr std::string_view kFailBuild = "zesim:fail-build";
constexpr std::string_view kFailLink = "zesim:fail-link";
constexpr std::string_view kBinary = "zesim:binary";
constexpr const char* kAskedToFail = "the simulated driver was asked to fail this";

struct Log {
  static constexpr std::string_view kKind = "module_build_log";
  std::string text;
};

// A native binary of the simulator's is its sources, each piece after its length. Runtimes cache it and hand it back.
std::string binary_of(const std::vector<Source>& sources) {
  if (sources.size() == 1 && sources[0].constants.empty()) return sources[0].code;
  std::ostringstream out;
  out << kBinary;
  for (const auto& [code, constants] : sources) {
    out << ' ' << constants.size() << ' ' << code.size() << ':' << code;
    for (const auto& [id, value] : constants) out << ' ' << id << ' ' << value.size() << ':' << value;
  }
  return std::move(out).str();
}

std::vector<Source> sources_in(const std::string& binary) {
  std::istringstream in(binary.substr(kBinary.size()));
  const auto piece = [&] {
    std::size_t size = 0;
    in >> size;
    std::string bytes(std::min(size, binary.size()), '\0');
    in.ignore().read(bytes.data(), std::ssize(bytes));
    return bytes;
  };
  std::vector<Source> sources;
  for (std::size_t count = 0; in >> count;) {
    Source& source = sources.emplace_back(Source{piece()});
    for (std::uint32_t id = 0; count-- != 0 && in >> id;) source.constants[id] = piece();
  }
  return sources;
}

void add_source(Module& made, Source source, const ze_module_constants_t* constants) {
  auto found = spirv::read(source.code);
  for (std::uint32_t i = 0; found && constants != nullptr && i < constants->numConstants; ++i) {
    const auto size = found->constant_sizes.find(constants->pConstantIds[i]);
    if (size == found->constant_sizes.end()) continue;  // the constants of all parts may be given to each
    source.constants[size->first].assign(static_cast<const char*>(constants->pConstantValues[i]), size->second);
  }
  made.sources.push_back(std::move(source));
  if (!found || !made.interface) return made.interface.reset();
  made.interface->kernels.merge(found->kernels);
  made.interface->variable_sizes.merge(found->variable_sizes);
  made.interface->imports.merge(found->imports);
  made.interface->exports.merge(found->exports);
}

void add_input(Module& made, const std::uint8_t* bytes, std::size_t size, const ze_module_constants_t* constants) {
  std::string input(reinterpret_cast<const char*>(bytes), bytes == nullptr ? 0 : size);
  if (!input.starts_with(kBinary)) return add_source(made, {std::move(input)}, constants);
  for (Source& source : sources_in(input)) add_source(made, std::move(source), nullptr);
}

Module module_from(const ze_module_desc_t& description) {
  Module made{.interface = spirv::Interface()};
  const auto* fields = chained<ze_base_desc_t>(description.pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC);
  if (fields == nullptr) {
    add_input(made, description.pInputModule, description.inputSize, description.pConstants);
    return made;
  }
  const auto& parts = *reinterpret_cast<const ze_module_program_exp_desc_t*>(fields - 1);
  for (std::uint32_t i = 0; i < parts.count; ++i) {
    add_input(made, parts.pInputModules[i], parts.inputSizes[i],
              parts.pConstants == nullptr ? nullptr : parts.pConstants[i]);
  }
  return made;
}

// What it imports may also be the runtime's own, so only a failure to build shows that a link is needed.
void compile(Module& made) {
  if (!made.interface) {
    throw opencl::Error(
        "the input is not well-formed SPIR-V, which is all that the simulator can execute. It may be "
        "a native GPU binary: build the program for spir64, not ahead of time for one GPU");
  }
  try {
    made.program = std::make_shared<Program>(made.sources);
  } catch (const opencl::Error&) {
    if (std::ranges::includes(made.interface->exports, made.interface->imports)) throw;
    made.awaits_link = true;
  }
}

bool asks(const Module& made, std::string_view request) {
  return !made.sources.empty() && made.sources[0].code.starts_with(request);
}

// Like the GPU driver, it makes the log first, so that a failed call leaves one too.
ze_result_t with_log(ze_module_build_log_handle_t* out, ze_result_t result, const std::string& cause = kAskedToFail) {
  if (out == nullptr) return result;
  const auto log = std::make_shared<Log>(Log{result == kOk ? "" : "error: " + cause});
  *out = static_cast<ze_module_build_log_handle_t>(add_object(Log::kKind, log));
  return result;
}

ze_result_t failed(ze_module_build_log_handle_t* log, ze_result_t result, const opencl::Error& error) {
  constexpr std::size_t kNoteBytes = 1000;
  std::string text = "the simulator could not build a module:";
  std::istringstream lines(error.what());
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with("remark:")) text.append(" ").append(line);
  }
  note(text.substr(0, kNoteBytes));
  return with_log(log, result, error.what());
}

ze_result_t build(ze_context_handle_t /*context*/, ze_device_handle_t /*device*/, const ze_module_desc_t* description,
                  ze_module_handle_t* out, ze_module_build_log_handle_t* log) {
  constexpr ze_result_t kFailure = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  if (description == nullptr || out == nullptr) return kBadPointer;
  const auto made = std::make_shared<Module>(module_from(*description));
  const ze_result_t result = planned_failure(kFailure).value_or(asks(*made, kFailBuild) ? kFailure : kOk);
  if (result == kOk && settings().executes_kernels) {
    try {
      const Unlocked unlocked;
      compile(*made);
    } catch (const opencl::Error& error) {
      const bool is_native = description->format == ZE_MODULE_FORMAT_NATIVE && !made->interface;
      return failed(log, is_native ? ZE_RESULT_ERROR_INVALID_NATIVE_BINARY : kFailure, error);
    }
  }
  if (with_log(log, result) != kOk) return result;
  return answer(out, static_cast<ze_module_handle_t>(add_object(Module::kKind, made)));
}

// With nothing compiled, only the names can tell. Those that the language reserves may be the driver's own.
void check_names(const std::vector<std::shared_ptr<Module>>& modules) {
  std::set<std::string> wanted;
  for (const auto& each : modules) {
    if (!each->interface) return;
    wanted.insert(each->interface->imports.begin(), each->interface->imports.end());
  }
  for (const std::string& name : wanted) {
    if (name.starts_with('_') || name.starts_with("intel_") || name == "printf") continue;
    if (std::ranges::none_of(modules, [&](const auto& each) { return each->interface->exports.contains(name); })) {
      throw opencl::Error("no module in the link defines " + name);
    }
  }
}

// Those that await the link get one program, of all the sources.
void compile_together(const std::vector<std::shared_ptr<Module>>& modules) {
  if (std::ranges::none_of(modules, &Module::awaits_link)) return;
  std::vector<Source> sources;
  for (const auto& each : modules) sources.insert(sources.end(), each->sources.begin(), each->sources.end());
  const auto program = [&] {
    const Unlocked unlocked;
    return std::make_shared<Program>(sources);
  }();
  for (const auto& each : modules) {
    // A variable must stay where it is, once a kernel or the host knows of it.
    if (each->awaits_link || (each->program.use_count() == 1 && each->variables.empty())) each->program = program;
    each->awaits_link = false;
  }
}

ze_result_t link(std::uint32_t count, ze_module_handle_t* handles, ze_module_build_log_handle_t* log) {
  constexpr ze_result_t kFailure = ZE_RESULT_ERROR_MODULE_LINK_FAILURE;
  if (handles == nullptr) return kBadPointer;
  ze_result_t result = planned_failure(kFailure).value_or(kOk);
  std::vector<std::shared_ptr<Module>> modules;
  for (auto* handle : std::span(handles, count)) {
    if (!exists(handle)) return kBadHandle;
    if (asks(*modules.emplace_back(share<Module>(handle)), kFailLink)) result = kFailure;
  }
  try {
    if (result == kOk) settings().executes_kernels ? compile_together(modules) : check_names(modules);
  } catch (const opencl::Error& error) {
    return failed(log, kFailure, error);
  }
  return with_log(log, result);
}

ze_result_t find_variable(ze_module_handle_t handle, const char* name, std::size_t* size_out, void** out) {
  if (name == nullptr) return kBadPointer;
  Module& owner = state_of<Module>(handle);
  if (owner.awaits_link) return ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED;
  if (!owner.interface || !owner.interface->variable_sizes.contains(name)) return ZE_RESULT_ERROR_INVALID_GLOBAL_NAME;
  std::size_t size = owner.interface->variable_sizes[name];
  std::string& own = owner.variables[name];
  if (!owner.program) own.resize(size);
  void* address = owner.program ? owner.program->find_variable(name, size) : own.data();
  if (address == nullptr) return ZE_RESULT_ERROR_INVALID_GLOBAL_NAME;
  answer(size_out, size);
  answer(out, address);
  return kOk;
}

ze_result_t kernel_names(ze_module_handle_t handle, std::uint32_t* count, const char** names) {
  std::vector<const char*> all;
  if (const auto& interface = state_of<Module>(handle).interface) {
    for (const auto& [name, kernel] : interface->kernels) all.push_back(name.c_str());
  }
  return enumerate(count, names, all.size(), [&](auto& name, std::uint32_t i) { name = all[i]; });
}

}  // namespace

void offer_modules() {
  OFFER(zeModuleCreate, build);
  DESTROYS(zeModuleDestroy, module);
  OFFER(zeModuleDynamicLink, link);
  OFFER(zeModuleInspectLinkageExt, [](auto, auto, auto, auto* log) { return create(log, Log{}); });
  OFFER(zeModuleGetNativeBinary, [](auto handle, auto* size, auto* out) {
    return answer_bytes(binary_of(state_of<Module>(handle).sources), size, out);
  });
  OFFER(zeModuleGetGlobalPointer, find_variable);
  OFFER(zeModuleGetKernelNames, kernel_names);
  OFFER(zeModuleGetProperties, [](auto handle, auto* properties) {
    return describe(properties, [&](auto& p) {
      if (state_of<Module>(handle).awaits_link) p.flags = ZE_MODULE_PROPERTY_FLAG_IMPORTS;
    });
  });
  DESTROYS(zeModuleBuildLogDestroy, module_build_log);
  OFFER(zeModuleBuildLogGetString,
        [](auto log, auto* size, auto* out) { return answer_text(state_of<Log>(log).text, size, out); });
}

}  // namespace zesim
