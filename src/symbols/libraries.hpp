// Whose code a frame is, by the table in api/runtimes.hpp.
#pragma once

#include <string_view>

#include "api/runtimes.hpp"
#include "symbols/frame.hpp"

namespace zeleak {

Library library_of(const Frame& frame);

// As in "14 frames in the SYCL runtime". Empty for the user's own code.
std::string_view runtime_of(const Frame& frame);

// The library that a frame of a Python package is in, such as "oneMKL" or "dpnp". Empty for any other frame.
std::string_view package_of(const Frame& frame);

// The innermost frame that does not work for SYCL: the one that called it.
Stack::const_iterator caller_of_sycl(const Stack& stack);

// The innermost frame of the user's own code, outside allocators if there is one; failing that, the innermost. Null for
// an empty stack.
const Frame* user_frame(const Stack& stack);

}  // namespace zeleak
