// hooks.cpp stands in for dlsym, dlvsym and dlclose. dlopen is left alone: glibc searches the RUNPATH of whoever calls
// it.
#pragma once

#include <exception>

#include "api/catalogue.hpp"

// What the hooks need from the library that they are linked into, which defines these.
namespace zeleak::linker::client {

// Whether a function at this address is one that the library has put in place of a real one.
bool is_stub(const void* address);
// What to hand out in place of `target`. May throw.
void* stub_for(FunctionId function, void* target);
// That lookup has been answered with the real function.
void lookup_failed(const std::exception& error) noexcept;

// Around a dlclose. They leave errno alone.
void before_unload() noexcept;
void after_unload() noexcept;

}  // namespace zeleak::linker::client
