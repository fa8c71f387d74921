#include "analysis/sites.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "os/text.hpp"
#include "symbols/names.hpp"

namespace zeleak {
namespace {

constexpr std::string_view kSycl = "the SYCL runtime";
constexpr std::string_view kSystem = "system libraries";

struct Sign {
  std::string_view text;
  std::string_view runtime;
};

constexpr Sign kModulePrefixes[] = {{"libsycl.", kSycl},
                                    {"libsycl-", kSycl},
                                    {"libur_loader.", kSycl},
                                    {"libur_adapter_", kSycl},
                                    {"libumf.", kSycl},
                                    {"libpi_level_zero.", kSycl},
                                    {"libpi_unified_runtime.", kSycl},
                                    {"libxptifw.", kSycl},
                                    {"libomptarget.", "the OpenMP runtime"},
                                    {"libiomp5.", "the OpenMP runtime"},
                                    {"libze_loader", "Level Zero"},
                                    {"libze_tracing_layer.", "Level Zero"},
                                    {"libze_validation_layer.", "Level Zero"},
                                    {"libze_intel_", "Level Zero"},
                                    {"libc.so", kSystem},
                                    {"libpthread.", kSystem},
                                    {"ld-linux", kSystem},
                                    {"libstdc++.", kSystem},
                                    {"libc++.", kSystem},
                                    {"libgcc_s.", kSystem},
                                    {"libffi.", kSystem},
                                    {"_ctypes.", kSystem},
                                    {"libasan.", kSystem},
                                    {"libtsan.", kSystem}};

// Templates and inline functions are compiled into the user's module, but are not the user's code.
constexpr Sign kNamePrefixes[] = {{"sycl::", kSycl},
                                  {"std::", kSystem},
                                  {"__gnu_cxx::", kSystem},
                                  {"testing::internal::", "GoogleTest"},
                                  {"testing::Test", "GoogleTest"},
                                  {"testing::UnitTest", "GoogleTest"}};
constexpr Sign kHeaderPaths[] = {{"/include/sycl/", kSycl}, {"/include/c++/", kSystem}};

}  // namespace

std::string_view runtime_of(const Frame& frame) {
  for (const Sign& sign : kModulePrefixes) {
    if (base_name(frame.module).starts_with(sign.text)) return sign.runtime;
  }
  for (const Sign& sign : kHeaderPaths) {
    if (contains(frame.file, sign.text)) return sign.runtime;
  }
  for (const Sign& sign : kNamePrefixes) {
    if (contains(frame.function, sign.text) && bare_name(frame.function).starts_with(sign.text)) return sign.runtime;
  }
  return frame.function == "_start" ? kSystem : "";
}

const Frame* user_frame(const Stack& stack) {
  const auto own = std::ranges::find_if(stack, [](const Frame& frame) { return runtime_of(frame).empty(); });
  if (own != stack.end()) return &*own;
  return stack.empty() ? nullptr : &stack.front();
}

std::string site_key(const Finding& finding) {
  std::string key = fmt::format("{} {} {}", name_of(finding.type), name_of(finding.kind), finding.function);
  for (const Frame& frame : finding.stack) {
    // By line where there is one: an unrolled loop is one site. The NULs keep one field from running into the next.
    key.append(1, '\0').append(frame.function).append(1, '\0');
    key.append(frame.line != 0 ? std::string_view(frame.file) : base_name(frame.module)).append(1, '\0');
    key += std::to_string(frame.line != 0 ? frame.line : frame.offset);
  }
  return key;
}

std::string fingerprint(const Finding& finding) {
  std::string place;
  if (const Frame* frame = user_frame(finding.stack)) {
    place = frame->function.empty() ? base_name(frame->module) : bare_name(frame->function);
  }
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a: std::hash may differ from one build to the next
  for (const char letter :
       fmt::format("{} {} {} {}", name_of(finding.type), name_of(finding.kind), finding.function, place)) {
    hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace zeleak
