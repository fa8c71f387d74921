#include "linker/hooks.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <exception>

#include "arch/x86_64/stubs.hpp"
#include "linker/definitions.hpp"
#include "linker/elf_symbols.hpp"
#include "linker/loaded_objects.hpp"

asm(ZELEAK_LOOKUP_HOOK(dlsym, 0) ZELEAK_LOOKUP_HOOK(dlvsym, 1));

namespace zeleak::linker {
namespace {

struct Outcome {
  void* jump_to;
  void* answer;
};

// One lookup. dlsym ignores the third argument, so both functions are called as dlvsym.
struct Lookup {
  void* (*real)(void*, const char*, const char*);
  const char* name;
  const char* version;

  [[nodiscard]] void* in(void* handle) const { return real(handle, name, version); }
  [[nodiscard]] Outcome passed_on() const { return {reinterpret_cast<void*>(real), nullptr}; }
};

// An export of ours must look absent where no real function stands behind it. The last real lookup on each path is
// one with the right outcome, so that dlerror says what it would have said.
Outcome in_callers_scope(const Lookup& lookup, FunctionId function, void* handle, std::uintptr_t caller) {
  const bool would_find_ours = handle == RTLD_NEXT ? is_in_front(caller) : client::is_stub(lookup.in(RTLD_DEFAULT));
  if (!would_find_ours || (handle == RTLD_DEFAULT && is_defined_for(function, caller))) return lookup.passed_on();
  if (lookup.in(RTLD_NEXT) != nullptr) return lookup.passed_on();
  return {nullptr, nullptr};
}

Outcome in_library(const Lookup& lookup, FunctionId function, void* handle) {
  void* found = lookup.in(handle);
  if (client::is_stub(found)) return {nullptr, lookup.in(RTLD_NEXT) != nullptr ? found : nullptr};
  // What the loader looks up in a driver or layer is below the calls that are counted, and stays as it is.
  const auto is_wanted = row_of(function).role == Role::fill_table ? fills_the_loaders_tables : is_in_loader;
  return {nullptr, found != nullptr && is_wanted(found) ? client::stub_for(function, found) : found};
}

[[gnu::noinline]] Outcome level_zero_lookup(const Lookup& lookup, void* handle, std::uintptr_t caller) noexcept {
  const auto function = function_named(lookup.name);
  if (!function || !row_of(*function).exported) return lookup.passed_on();
  const int saved_errno = errno;
  Outcome outcome = lookup.passed_on();
  try {
    const bool by_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    outcome = by_scope ? in_callers_scope(lookup, *function, handle, caller) : in_library(lookup, *function, handle);
  } catch (const std::exception& error) {
    client::lookup_failed(error);
  }
  errno = saved_errno;
  return outcome;
}

[[gnu::noinline]] Outcome xpti_lookup(const Lookup& lookup, void* handle, std::uintptr_t caller) noexcept {
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || !client::is_traced_runtime(caller)) return lookup.passed_on();
  return {nullptr, client::xpti_function(lookup.name, [&] { return lookup.in(handle); })};
}

[[gnu::noinline]] char* tracing_variable(client::Variable variable, const char* real, void* caller) noexcept {
  const int saved_errno = errno;
  const char* value = client::tracing_variable(variable, real, reinterpret_cast<std::uintptr_t>(caller));
  errno = saved_errno;
  return const_cast<char*>(value);
}

// Returns the rest of the text, or null.
ZELEAK_BEFORE_LIBC const char* after_start(const char* text, const char* start) {
  for (; *start != '\0'; ++text, ++start) {
    if (*text != *start) return nullptr;
  }
  return text;
}

ZELEAK_BEFORE_LIBC bool is_same(const char* text, const char* other) {
  const char* rest = after_start(text, other);
  return rest != nullptr && *rest == '\0';
}

void* real_functions[4];

// The builtins, because std::atomic's members are instrumented like any other code. Every thread stores the same value.
ZELEAK_BEFORE_LIBC void* real(int index, const char* name) {
  void* function = __atomic_load_n(&real_functions[index], __ATOMIC_RELAXED);
  if (function == nullptr) {
    __atomic_store_n(&real_functions[index], function = next_libc_function(name), __ATOMIC_RELAXED);
  }
  return function;
}

}  // namespace

extern "C" [[gnu::used]] ZELEAK_BEFORE_LIBC Outcome zeleak_lookup(void* handle, const char* name, const char* version,
                                                                  std::uintptr_t caller, int versioned) noexcept {
  void* function = real(versioned, versioned != 0 ? "dlvsym" : "dlsym");
  const Lookup lookup{reinterpret_cast<decltype(Lookup::real)>(function), name, version};
  if (name != nullptr && after_start(name, "ze") != nullptr) return level_zero_lookup(lookup, handle, caller);
  if (name != nullptr && after_start(name, "xpti") != nullptr) return xpti_lookup(lookup, handle, caller);
  return {function, nullptr};
}

extern "C" [[gnu::visibility("default")]] ZELEAK_BEFORE_LIBC char* getenv(const char* name) noexcept {
  char* value = reinterpret_cast<char* (*)(const char*)>(real(3, "getenv"))(name);
  const bool is_dispatcher = is_same(name, "XPTI_FRAMEWORK_DISPATCHER");
  if (!is_dispatcher && !is_same(name, "UR_ENABLE_LAYERS")) return value;
  return tracing_variable(is_dispatcher ? client::Variable::dispatcher : client::Variable::layers, value,
                          __builtin_return_address(0));
}

// Unlike the lookups, dlclose does not care who calls it.
extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  client::before_unload();
  linker::UnloadWatch::closing();
  const int result = reinterpret_cast<int (*)(void*)>(real(2, "dlclose"))(handle);
  linker::UnloadWatch::closed();
  client::after_unload();
  return result;
}

}  // namespace zeleak::linker
