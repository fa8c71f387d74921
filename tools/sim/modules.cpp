// Modules, their logs and their kernels. Nothing is compiled: any input builds, unless it asks to fail.
#include <level_zero/ze_ddi.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "answers.hpp"
#include "registry.hpp"
#include "tables.hpp"

namespace zesim {
namespace {

constexpr std::string_view kFailBuild = "zesim:fail-build";
constexpr std::string_view kFailLink = "zesim:fail-link";
constexpr std::string_view kLog = "module_build_log";

// The names of the OpEntryPoint instructions, if the input is SPIR-V (specification, sections 2.3 and 3.52.5).
std::vector<std::string> entry_points(const std::string& input) {
  constexpr std::uint32_t kMagic = 0x07230203;
  constexpr std::uint32_t kOpEntryPoint = 15;
  constexpr std::size_t kHeaderWords = 5;
  constexpr std::size_t kNameWord = 3;
  std::vector<std::uint32_t> words(input.size() / 4);
  if (words.empty()) return {};
  std::memcpy(words.data(), input.data(), words.size() * 4);
  std::vector<std::string> names;
  for (std::size_t at = kHeaderWords; words[0] == kMagic && at + kNameWord < words.size();
       at += std::max(words[at] >> 16, 1U)) {
    if ((words[at] & 0xffff) == kOpEntryPoint) names.emplace_back(input.c_str() + (at + kNameWord) * 4);
  }
  return names;
}

// Like the GPU driver, it makes the log first, so that a failed call leaves one too.
ze_result_t with_log(ze_module_build_log_handle_t* out, ze_result_t result) {
  if (out == nullptr) return result;
  void* log = add_object(kLog);
  find_object(log, kLog)->text = result == kOk ? "" : "error: the simulated driver was asked to fail this";
  *out = static_cast<ze_module_build_log_handle_t>(log);
  return result;
}

ze_result_t build(ze_context_handle_t /*context*/, ze_device_handle_t /*device*/, const ze_module_desc_t* description,
                  ze_module_handle_t* out, ze_module_build_log_handle_t* log) {
  const auto lock = enter();
  if (description == nullptr || out == nullptr) return kBadPointer;
  const auto* bytes = reinterpret_cast<const char*>(description->pInputModule);
  const std::string input = bytes == nullptr ? "" : std::string(bytes, description->inputSize);
  const ze_result_t result = planned_failure("zeModuleCreate", ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)
                                 .value_or(input.starts_with(kFailBuild) ? ZE_RESULT_ERROR_MODULE_BUILD_FAILURE : kOk);
  if (with_log(log, result) != kOk) return result;
  *out = static_cast<ze_module_handle_t>(add_object("module"));
  Object& built = *find_object(*out, "module");
  built.kernel_names = entry_points(input);
  built.text = input;
  return kOk;
}

ze_result_t link(std::uint32_t count, ze_module_handle_t* modules, ze_module_build_log_handle_t* log) {
  const auto lock = enter();
  if (modules == nullptr) return kBadPointer;
  ze_result_t result = planned_failure("zeModuleDynamicLink", ZE_RESULT_ERROR_MODULE_LINK_FAILURE).value_or(kOk);
  for (auto* handle : std::span(modules, count)) {
    const Object* linked = find_object(handle, "module");
    if (linked == nullptr) return kBadHandle;
    if (linked->text.starts_with(kFailLink)) result = ZE_RESULT_ERROR_MODULE_LINK_FAILURE;
  }
  return with_log(log, result);
}

// The two-call idiom for bytes.
ze_result_t read_text(const void* handle, std::string_view kind, std::size_t* size, void* out, std::size_t terminator) {
  const auto lock = enter();
  const Object* object = find_object(handle, kind);
  if (object == nullptr) return kBadHandle;
  if (size == nullptr) return kBadPointer;
  const std::size_t length = object->text.size() + terminator;
  if (out != nullptr) std::memcpy(out, object->text.c_str(), *size == 0 ? length : std::min(*size, length));
  return answer(size, length);
}

ze_result_t kernel_names(ze_module_handle_t handle, std::uint32_t* count, const char** names) {
  const auto lock = enter();
  const Object* built = find_object(handle, "module");
  if (built == nullptr) return kBadHandle;
  if (count == nullptr) return kBadPointer;
  const auto available = static_cast<std::uint32_t>(built->kernel_names.size());
  for (std::uint32_t i = 0; names != nullptr && i < std::min(*count, available); ++i) {
    names[i] = built->kernel_names[i].c_str();
  }
  return answer(count, available);
}

ze_result_t create_kernel(ze_module_handle_t /*module*/, const ze_kernel_desc_t* description, ze_kernel_handle_t* out) {
  if (description == nullptr || description->pKernelName == nullptr) return kBadPointer;
  const ze_result_t result = create("zeKernelCreate", "kernel", out);
  const auto lock = enter();
  if (result == kOk) find_object(*out, "kernel")->text = description->pKernelName;
  return result;
}

}  // namespace

void offer_modules() {
  using M = ze_module_dditable_t;
  Table("zeGetModule")
      .set(&M::pfnCreate, build)
      .set(&M::pfnDestroy, [](auto handle) { return destroy("zeModuleDestroy", "module", handle); })
      .set(&M::pfnDynamicLink, link)
      .set(
          &M::pfnInspectLinkageExt,
          [](auto, auto, auto, auto log) { return create("zeModuleInspectLinkageExt", kLog, log); }, 3)
      .set(&M::pfnGetNativeBinary,
           [](auto handle, auto size, auto out) { return read_text(handle, "module", size, out, 0); })
      .set(&M::pfnGetKernelNames, kernel_names)
      .set(&M::pfnGetProperties, [](auto, auto* properties) { return describe(properties, [](auto&) {}); });

  using L = ze_module_build_log_dditable_t;
  Table("zeGetModuleBuildLog")
      .set(&L::pfnDestroy, [](auto log) { return destroy("zeModuleBuildLogDestroy", kLog, log); })
      .set(&L::pfnGetString, [](auto log, auto size, auto out) { return read_text(log, kLog, size, out, 1); });

  using K = ze_kernel_dditable_t;
  Table("zeGetKernel")
      .set(&K::pfnCreate, create_kernel)
      .set(&K::pfnDestroy, [](auto kernel) { return destroy("zeKernelDestroy", "kernel", kernel); })
      .set(&K::pfnSetCacheConfig, succeed)
      .set(&K::pfnSetGroupSize, succeed)
      .set(&K::pfnSetArgumentValue, succeed)
      .set(&K::pfnSetIndirectAccess, succeed)
      .set(&K::pfnSuggestGroupSize,
           [](auto, auto, auto, auto, auto... sizes) { return std::max({answer(sizes, 1)...}); })
      .set(&K::pfnGetName, [](auto kernel, auto size, auto out) { return read_text(kernel, "kernel", size, out, 1); })
      .set(&K::pfnGetProperties, [](auto, auto* properties) {
        // SYCL checks argument indexes against this.
        return describe(properties, [](auto& p) {
          p.numKernelArgs = 256;
          p.maxSubgroupSize = p.maxNumSubgroups = 32;
        });
      });
}

}  // namespace zesim
