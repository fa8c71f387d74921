// hooks.cpp stands in for dlsym, dlvsym, dlclose and getenv. dlopen is left alone: glibc searches the RUNPATH of
// whoever calls it.
#pragma once

#include <exception>
#include <functional>

#include "api/catalogue.hpp"

// What the hooks need from the library that they are linked into, which defines these.
namespace zeleak::linker::client {

// Whether a function at this address is one that the library has put in place of a real one.
bool is_stub(const void* address);
// What to hand out in place of `target`. May throw.
void* stub_for(FunctionId function, void* target);
// That lookup has been answered with the real function.
void lookup_failed(const std::exception& error) noexcept;

// The two variables that switch on the tracing of SYCL, and what to tell this caller in place of the real value.
enum class Variable : std::uint8_t { dispatcher, layers };
const char* tracing_variable(Variable variable, const char* real, std::uintptr_t caller) noexcept;
// Whether the caller is a SYCL runtime that was told so, and what to hand it for a function of its XPTI dispatcher.
bool is_traced_runtime(std::uintptr_t caller) noexcept;
void* xpti_function(std::string_view name, const std::function<void*()>& theirs) noexcept;

// Around a dlclose. They leave errno alone.
void before_unload() noexcept;
void after_unload() noexcept;

}  // namespace zeleak::linker::client
