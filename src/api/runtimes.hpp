// The runtimes and libraries that zeleak tells from the program's own code. No other file names their modules.
#pragma once

#include <cstdint>
#include <string_view>

#include "os/text.hpp"

namespace zeleak {

enum class Library : std::uint8_t {
  program,
  sycl,
  sycl_adapter,    // the part of SYCL that calls Level Zero
  sycl_allocator,  // the memory pool under the adapters
  openmp,
  level_zero,
  system,
  googletest,
  python,
  pytorch,
};

// Templates and inline functions are compiled into the user's module, so a header or a name may have to tell.
enum class Sign : std::uint8_t { module_prefix, header_path, name_prefix };

// Arrays of characters, not pointers: a table with no relocation costs a preloaded process nothing at start-up.
struct LibraryRow {
  Library library;
  Sign sign;
  char text[30];
};

// The first row that fits decides.
inline constexpr LibraryRow kLibraries[] = {
    {Library::sycl_adapter, Sign::module_prefix, "libur_adapter_level_zero"},
    {Library::sycl_adapter, Sign::module_prefix, "libpi_level_zero"},
    {Library::sycl_allocator, Sign::module_prefix, "libumf."},
    {Library::sycl, Sign::module_prefix, "libsycl."},
    {Library::sycl, Sign::module_prefix, "libsycl-"},
    {Library::sycl, Sign::module_prefix, "libur_"},
    {Library::sycl, Sign::module_prefix, "libpi_"},
    {Library::sycl, Sign::module_prefix, "libxptifw."},
    {Library::sycl, Sign::header_path, "/include/sycl/"},
    {Library::sycl, Sign::name_prefix, "sycl::"},
    {Library::openmp, Sign::module_prefix, "libomptarget"},
    {Library::openmp, Sign::module_prefix, "libiomp5."},
    {Library::level_zero, Sign::module_prefix, "libze_loader"},
    {Library::level_zero, Sign::module_prefix, "libze_tracing_layer."},
    {Library::level_zero, Sign::module_prefix, "libze_validation_layer."},
    {Library::level_zero, Sign::module_prefix, "libze_intel_"},
    {Library::level_zero, Sign::module_prefix, "libzeleak_sim."},
    {Library::system, Sign::module_prefix, "libzeleak_system_calls."},
    {Library::system, Sign::module_prefix, "libc.so"},
    {Library::system, Sign::module_prefix, "libpthread."},
    {Library::system, Sign::module_prefix, "ld-linux"},
    {Library::system, Sign::module_prefix, "libstdc++."},
    {Library::system, Sign::module_prefix, "libc++."},
    {Library::system, Sign::module_prefix, "libgcc_s."},
    {Library::system, Sign::module_prefix, "libffi."},
    {Library::system, Sign::module_prefix, "_ctypes."},
    {Library::system, Sign::module_prefix, "libasan."},
    {Library::system, Sign::module_prefix, "libtsan."},
    {Library::system, Sign::header_path, "/include/c++/"},
    {Library::system, Sign::name_prefix, "std::"},
    {Library::system, Sign::name_prefix, "__gnu_cxx::"},
    {Library::googletest, Sign::name_prefix, "testing::internal::"},
    {Library::googletest, Sign::name_prefix, "testing::Test"},
    {Library::googletest, Sign::name_prefix, "testing::UnitTest"},
    {Library::python, Sign::module_prefix, "python3"},
    {Library::python, Sign::module_prefix, "libpython3"},
    {Library::pytorch, Sign::module_prefix, "libtorch"},
    {Library::pytorch, Sign::module_prefix, "libc10"},
};

// Libraries of Python's packages, wherever they are installed, with the names that a fold gives them.
struct ProductRow {
  char module_prefix[12];
  char title[8];
};
inline constexpr ProductRow kProducts[] = {{"libonedal", "oneDAL"}, {"libmkl", "oneMKL"},  {"libdnnl", "oneDNN"},
                                           {"libccl", "oneCCL"},    {"libDPCTL", "dpctl"}, {"libdpnp", "dpnp"},
                                           {"libtorch", "torch"},   {"libc10", "torch"}};

inline Library library_of_module(std::string_view path) {
  const std::string_view name = base_name(path);
  for (const LibraryRow& row : kLibraries) {
    if (row.sign == Sign::module_prefix && name.starts_with(row.text)) return row.library;
  }
  return Library::program;
}

inline std::string_view product_of_module(std::string_view path) {
  for (const ProductRow& row : kProducts) {
    if (base_name(path).starts_with(row.module_prefix)) return row.title;
  }
  return "";
}

constexpr bool is_part_of_sycl(Library library) {
  return library == Library::sycl || library == Library::sycl_adapter || library == Library::sycl_allocator;
}

// The SYCL runtime, or the system's libraries that it calls through.
constexpr bool works_for_sycl(Library library) { return is_part_of_sycl(library) || library == Library::system; }

// As in "14 frames in the SYCL runtime". Empty for those that a C++ program may have been written in or beside.
constexpr std::string_view title_of(Library library) {
  if (is_part_of_sycl(library)) return "the SYCL runtime";
  if (library == Library::openmp) return "the OpenMP runtime";
  if (library == Library::level_zero) return "Level Zero";
  if (library == Library::system) return "system libraries";
  return library == Library::googletest ? "GoogleTest" : "";
}

}  // namespace zeleak
