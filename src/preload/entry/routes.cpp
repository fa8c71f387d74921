#include "preload/entry/routes.hpp"

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <vector>

#include "arch/x86_64/stubs.hpp"
#include "linker/elf_symbols.hpp"
#include "linker/loaded_objects.hpp"

// A stub for each route, in order. An export is a name for the stub of its row.
#define EXPORT(name, ...) ZELEAK_EXPORTED_STUB(name)
#define EXTENSION(name, ...) ZELEAK_STUB
asm(ZELEAK_BEGIN_STUBS
#include "api/catalogue.def"
#include "api/derived.def"
        ZELEAK_END_STUBS(ZELEAK_ROUTE_COUNT));
#undef EXPORT
#undef EXTENSION

namespace zeleak::preload {

extern "C" {
extern char zeleak_stubs[kRouteCount][arch::kStubBytes];
// Null: go through zeleak_dispatch.
[[gnu::used]] constinit std::array<std::atomic<void*>, kRouteCount> zeleak_bypasses{};
[[gnu::used]] constinit std::array<std::atomic<std::uint64_t>, kRouteCount> zeleak_bindings{};
[[gnu::used, gnu::tls_model("initial-exec")]] constinit thread_local std::uint32_t zeleak_expected_stub = 0;
}

static_assert(kAddressBits == 48, "the stubs take the address from a binding");

constinit std::array<std::atomic<NextStub>, kRouteCount> next_stubs{};

namespace {

// Whether anything was ever bound, and the linker's counts as of the last revalidation that has finished.
std::atomic<bool> in_use = false;
std::atomic<std::uint64_t> validated_loads = 0;
std::atomic<std::uint64_t> validated_unloads = 0;

constinit std::array<std::atomic<bool>, kRouteCount> is_table_stub{};

std::uint64_t binding(FunctionId function, void* target) {
  return index_of(function) << kAddressBits | reinterpret_cast<std::uintptr_t>(target);
}

void unbind(Route route) {
  zeleak_bindings[route] = 0;
  zeleak_bypasses[route] = nullptr;
  is_table_stub[route] = false;
  next_stubs[route] = kNotYetKnown;
  for (std::atomic<NextStub>& next : next_stubs) {
    if (next.load(std::memory_order_relaxed) == route + 1) next = kNotYetKnown;
  }
}

// A new library may define the function too, or lie where the one that defined it was.
void unbind_exports_defined_since(std::uint64_t loads) {
  linker::for_each_object_loaded_since(loads, [](const linker::LoadedObject& object) {
    const linker::ElfSymbols symbols(object.base, object.dynamic);
    for (Route route = 0; route < kFunctionCount; ++route) {
      const auto target = reinterpret_cast<std::uintptr_t>(target_of(route));
      if (target != 0 && (object.contains(target) || symbols.find(kCatalogue[route].name) != nullptr)) unbind(route);
    }
  });
}

// A stub whose target has gone is free again. What an extension lookup returns may lie in no library, so those stay.
void unbind_unloaded() {
  std::vector<linker::LoadedObject> present;
  for (Route route = 0; route < kRouteCount; ++route) {
    const auto target = reinterpret_cast<std::uintptr_t>(target_of(route));
    const auto holds_target = [&](const linker::LoadedObject& object) { return object.contains(target); };
    if (target == 0 || !function_of(route).exported || std::ranges::any_of(present, holds_target)) continue;
    const std::size_t known = present.size();
    linker::with_loaded_object_at(target, [&](const linker::LoadedObject& object) { present.push_back(object); });
    if (present.size() == known) unbind(route);
  }
}

}  // namespace

void* bind_export(FunctionId function, linker::Definition definition) {
  in_use = true;
  if (definition.for_every_caller) zeleak_bindings[index_of(function)] = binding(function, definition.address);
  return definition.address;
}

bool is_stub(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(zeleak_stubs) <
         sizeof zeleak_stubs;
}

void* stub_for(FunctionId function, void* target) {
  if (is_stub(target)) return target;
  in_use = true;
  const std::uint64_t wanted = binding(function, target);
  // Open addressing. An unload leaves holes, so a pair may get a second stub, which does no harm.
  constexpr std::size_t kBound = kRouteCount - kFunctionCount;
  for (std::size_t i = 0; i < kBound; ++i) {
    const std::size_t route = kFunctionCount + (3 * index_of(function) + i) % kBound;
    std::uint64_t held = 0;
    if (zeleak_bindings[route].compare_exchange_strong(held, wanted) || held == wanted) return zeleak_stubs[route];
  }
  throw std::length_error("the program holds more Level Zero function pointers than can be wrapped");
}

void bypass(Route route) {
  void* target = target_of(route);
  zeleak_bypasses[route] = target;
  if (target_of(route) != target) zeleak_bypasses[route] = nullptr;  // unbound meanwhile
}

void note_table_stub(const void* stub) {
  const auto route = static_cast<std::size_t>(static_cast<const char*>(stub) - zeleak_stubs[0]) / arch::kStubBytes;
  is_table_stub[route] = route >= kFunctionCount;
}

// Another tool in between might make calls of its own, or change the arguments.
void learn_next_stub(Route first, Route second) noexcept {
  const int saved_errno = errno;
  const void* target = target_of(first);
  const bool is_straight = is_table_stub[second] && target != nullptr && linker::is_in_loader(target);
  next_stubs[first] = is_straight ? static_cast<NextStub>(second + 1) : kNoNextStub;
  errno = saved_errno;
}

void revalidate_routes() {
  if (!in_use) return;
  const linker::LoadCounts counts = linker::load_counts();
  const linker::LoadCounts before{validated_loads, validated_unloads};
  if (counts == before) return;
  unbind_exports_defined_since(before.loads);
  if (counts.unloads != before.unloads) unbind_unloaded();
  validated_loads = counts.loads;
  validated_unloads = counts.unloads;
}

}  // namespace zeleak::preload
