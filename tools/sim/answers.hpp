// Small ways to answer a query.
#pragma once

#include <cstdint>
#include <type_traits>

#include "registry.hpp"

namespace zesim {

// For all allocations of a process together.
inline constexpr std::uint64_t kMemoryBytes = std::uint64_t{16} << 30;

// For whatever has no effect here: nothing ever runs, so everything is always complete.
inline constexpr auto succeed = [](auto...) { return kOk; };

template <class T>
ze_result_t answer(T* out, std::type_identity_t<T> value) {
  if (out == nullptr) return kBadPointer;
  *out = value;
  return kOk;
}

// Clears a properties struct but for its type and chain, which are the caller's, and then fills it.
template <class Properties, class Fill>
ze_result_t describe(Properties* properties, Fill fill) {
  if (properties == nullptr) return kBadPointer;
  *properties = Properties{.stype = properties->stype, .pNext = properties->pNext};
  fill(*properties);
  return kOk;
}

}  // namespace zesim
