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

  [[nodiscard]] bool is_known() const;
};

// The library at this address, if it holds the loader of the Unified Runtime: libur_loader, or a libsycl that has none
// beside it.
std::optional<SyclRuntime> sycl_runtime_at(std::uintptr_t address);
// Whether the address is in a runtime that calls Level Zero for its users: SYCL's, of any release, or OpenMP's.
bool is_in_runtime(std::uintptr_t address);

// If the address is in a Level Zero adapter, the runtime that was loaded last before it.
std::optional<SyclRuntime> sycl_runtime_above(std::uintptr_t address);

}  // namespace zeleak::linker
