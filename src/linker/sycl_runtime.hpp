// Which loaded library is a SYCL runtime, and of which release.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/layers.hpp"

namespace zeleak::linker {

struct SyclRuntime {
  std::string path;
  // From the file, since the version of the interface does not tell. None for a build that is not Intel's.
  std::optional<SyclRelease> release;

  void* printer = nullptr;  // its urPrintFunctionParams, which it need not export

  // Releases before the first known one have no tracing layer that would serve.
  [[nodiscard]] bool can_be_traced() const { return release.value_or(kSyclReleases[0]) >= kSyclReleases[0]; }
};

// How many arguments the function with this number has, as a runtime's printer shows them.
std::optional<std::size_t> arity_of(void* printer, std::uint32_t function);

// The library at this address, if it holds the loader of the Unified Runtime: libur_loader, or a libsycl that has none
// beside it.
std::optional<SyclRuntime> sycl_runtime_at(std::uintptr_t address);
// Whether the address is in a runtime that calls Level Zero for its users: SYCL's, of any release, or OpenMP's.
bool is_in_runtime(std::uintptr_t address);

// If the address is in a Level Zero adapter, the runtime that was loaded last before it.
std::optional<SyclRuntime> sycl_runtime_above(std::uintptr_t address);

}  // namespace zeleak::linker
