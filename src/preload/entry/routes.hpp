// A route is one way into this library: a stub, the function that it stands for, and the real function behind it.
//
// The first routes are the exports, one for each row of the catalogue, and find their real function when called. The
// others are handed out in place of a pointer from dlsym, a dispatch table or an extension lookup, and are bound to it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "api/catalogue.hpp"
#include "arch/x86_64/machine.hpp"
#include "linker/definitions.hpp"
#include "tracking/core/enclosing_calls.hpp"

namespace zeleak::preload {

using tracking::Route;

#define ZELEAK_ROUTE_COUNT 4096
inline constexpr std::size_t kRouteCount = ZELEAK_ROUTE_COUNT;
static_assert(kRouteCount > 4 * kFunctionCount);

// The function above the address, in one word, so that no lock guards it and a fork can leave none held. 0: unbound.
// Relaxed loads do: a word says all that there is to say.
using arch::kAddressBits;
extern std::array<std::atomic<std::uint64_t>, kRouteCount> bindings;

struct Binding {
  const Function* function;  // meaningless without a target
  void* target;
};
inline Binding binding_of(Route route) {
  const std::uint64_t word = bindings[route].load(std::memory_order_relaxed);
  return {&kCatalogue[word >> kAddressBits], reinterpret_cast<void*>(word & ((1ULL << kAddressBits) - 1))};
}

inline const Function& function_of(Route route) {
  return route < kFunctionCount ? kCatalogue[route] : *binding_of(route).function;
}

// Null if it is not known yet, or depends on the caller.
inline void* target_of(Route route) { return binding_of(route).target; }

// Returns the real function behind an export, and remembers it if every caller gets the same.
void* bind_export(FunctionId function, linker::Definition definition);

bool is_stub(const void* address);

// A stub that calls `target`. Throws if all are taken.
void* stub_for(FunctionId function, void* target);

// From now on the stub jumps straight to its target.
void bypass(Route route);

// Drops what may have changed if libraries came or went.
void revalidate_routes();

}  // namespace zeleak::preload
