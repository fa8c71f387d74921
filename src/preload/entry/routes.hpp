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
#include "arch/x86_64/calling_convention.hpp"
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
extern "C" std::array<std::atomic<std::uint64_t>, kRouteCount> zeleak_bindings;

struct Binding {
  std::uint64_t word;

  [[nodiscard]] std::size_t index() const { return word >> kAddressBits; }  // of its row; meaningless with no target
  [[nodiscard]] void* target() const { return reinterpret_cast<void*>(word & ((1ULL << kAddressBits) - 1)); }
};
inline Binding binding_of(Route route) { return {zeleak_bindings[route].load(std::memory_order_relaxed)}; }

inline const Function& function_of(Route route) {
  return kCatalogue[route < kFunctionCount ? route : binding_of(route).index()];
}

// Null if it is not known yet, or depends on the caller.
inline void* target_of(Route route) { return binding_of(route).target(); }

// Returns the real function behind an export, and remembers it if every caller gets the same.
void* bind_export(FunctionId function, linker::Definition definition);

bool is_stub(const void* address);

// A stub that calls `target`. Throws if all are taken.
void* stub_for(FunctionId function, void* target);

// From now on the stub jumps straight to its target.
void bypass(Route route);

// A call of the loader's function comes straight back, through the stub in the loader's table. So the route that
// forwards it tells that stub to expect it, and the stub then only jumps. Each of these is 1 more than a route.
using NextStub = std::uint16_t;
inline constexpr NextStub kNotYetKnown = 0;
inline constexpr NextStub kNoNextStub = kRouteCount + 1;
extern std::array<std::atomic<NextStub>, kRouteCount> next_stubs;
extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local std::uint32_t zeleak_expected_stub;

[[gnu::always_inline]] inline std::uint64_t call_onward(Route route, void* target, arch::Word stack_words,
                                                        const std::uint64_t* words) {
  zeleak_expected_stub = next_stubs[route].load(std::memory_order_relaxed);
  const std::uint64_t returned = arch::call(target, stack_words, words);
  zeleak_expected_stub = 0;  // a loader that has shut down does not use its table
  return returned;
}

// The loader has this stub in its table, with no other tool's function in front of it.
void note_table_stub(const void* stub);

void learn_next_stub(Route first, Route second) noexcept;
// A call that came in by the first route has come in again by the second.
inline void note_repeat(Route first, Route second) {
  if (next_stubs[first].load(std::memory_order_relaxed) == kNotYetKnown) learn_next_stub(first, second);
}

// Drops what may have changed if libraries came or went.
void revalidate_routes();

}  // namespace zeleak::preload
