// dlsym, dlvsym and dlclose. dlopen is left alone: glibc searches the RUNPATH of whoever calls it.
#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <exception>

#include "preload/blind_spots.hpp"
#include "preload/definitions.hpp"
#include "preload/elf_symbols.hpp"
#include "preload/routes.hpp"
#include "preload/tracer.hpp"
#include "stack/loaded_objects.hpp"

// glibc resolves RTLD_NEXT and RTLD_DEFAULT from the return address, so a lookup that is not ours to answer must
// reach it by a jump, with the stack as the caller left it. zeleak_lookup returns the function to jump to in rax, or
// null there and the answer in rdx. Three pushes leave the stack aligned to 16.
asm(R"(
  .pushsection .text
  .macro zeleak_hook name, versioned
    .globl \name
    .type \name, @function
    .p2align 4
  \name:
    .cfi_startproc
    endbr64
    movq (%rsp), %rcx
    movl $\versioned, %r8d
    pushq %rdi
    .cfi_adjust_cfa_offset 8
    pushq %rsi
    .cfi_adjust_cfa_offset 8
    pushq %rdx
    .cfi_adjust_cfa_offset 8
    call zeleak_lookup
    movq %rdx, %r11
    popq %rdx
    .cfi_adjust_cfa_offset -8
    popq %rsi
    .cfi_adjust_cfa_offset -8
    popq %rdi
    .cfi_adjust_cfa_offset -8
    testq %rax, %rax
    jz 1f
    jmp *%rax
  1:
    movq %r11, %rax
    ret
    .cfi_endproc
    .size \name, . - \name
  .endm
  zeleak_hook dlsym, 0
  zeleak_hook dlvsym, 1
  .popsection
)");

namespace zeleak::preload {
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
  const bool would_find_ours = handle == RTLD_NEXT ? is_in_front(caller) : is_stub(lookup.in(RTLD_DEFAULT));
  if (!would_find_ours || (handle == RTLD_DEFAULT && is_defined_for(function, caller))) return lookup.passed_on();
  if (lookup.in(RTLD_NEXT) != nullptr) return lookup.passed_on();
  return {nullptr, nullptr};
}

Outcome in_library(const Lookup& lookup, FunctionId function, void* handle) {
  void* found = lookup.in(handle);
  if (is_stub(found)) return {nullptr, lookup.in(RTLD_NEXT) != nullptr ? found : nullptr};
  // What the loader looks up in a driver or layer is below the calls that are counted, and stays as it is.
  const auto is_wanted = row_of(function).role == Role::fill_table ? fills_the_loaders_tables : is_in_loader;
  return {nullptr, found != nullptr && is_wanted(found) ? stub_for(function, found) : found};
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
    note_gap(error.what());
  }
  errno = saved_errno;
  return outcome;
}

void* real_functions[3];

// The builtins, because std::atomic's members are instrumented like any other code. Every thread stores the same value.
ZELEAK_BEFORE_LIBC void* real(int index, const char* name) {
  void* function = __atomic_load_n(&real_functions[index], __ATOMIC_RELAXED);
  if (function == nullptr) {
    __atomic_store_n(&real_functions[index], function = next_libc_function(name), __ATOMIC_RELAXED);
  }
  return function;
}

void quietly(void (*step)()) noexcept {
  const int saved_errno = errno;
  try {
    step();
  } catch (const std::exception& error) {
    note_gap(error.what());
  }
  errno = saved_errno;
}

}  // namespace

extern "C" [[gnu::used]] ZELEAK_BEFORE_LIBC Outcome zeleak_lookup(void* handle, const char* name, const char* version,
                                                                  std::uintptr_t caller, int versioned) noexcept {
  void* function = real(versioned, versioned != 0 ? "dlvsym" : "dlsym");
  if (name == nullptr || name[0] != 'z' || name[1] != 'e') return {function, nullptr};
  return level_zero_lookup({reinterpret_cast<decltype(Lookup::real)>(function), name, version}, handle, caller);
}

// Unlike the lookups, dlclose does not care who calls it.
extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  quietly(note_blind_spots);  // while the library that is going can still be seen
  stack::UnloadWatch::closing();
  const int result = reinterpret_cast<int (*)(void*)>(real(2, "dlclose"))(handle);
  stack::UnloadWatch::closed();
  quietly(revalidate_routes);
  return result;
}

}  // namespace zeleak::preload
