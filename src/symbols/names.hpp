// C++ function names in three lengths.
#pragma once

#include <string>
#include <string_view>

namespace zeleak {

// Without the compiler's clone suffixes and the linker's versions, which are not the programmer's.
std::string demangled(std::string_view symbol);

// For people: no inline namespaces, and no template arguments or parameters where they would flood the line.
std::string short_name(std::string_view function);

// Only the scopes and the name, which is what stays the same from build to build.
std::string bare_name(std::string_view function);

// SYCL names a kernel by the mangled name of a type. Any other name stays as it is.
std::string readable_kernel_name(const std::string& name);
// The same, in full.
std::string kernel_type_name(const std::string& name);

}  // namespace zeleak
