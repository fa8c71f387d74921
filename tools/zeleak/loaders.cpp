#include "loaders.hpp"

#include <fmt/core.h>

#include "os/descriptor.hpp"
#include "os/text.hpp"

namespace zeleak::command {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTracingLayer = "libze_tracing_layer.so.1";

fs::path bundled_loader() { return own_prefix() / "lib/zeleak/loader" / kLoaderName; }

// The rest of a sentence about the loader. It is not opened here: this process may have another C++ library than it
// needs.
std::string fault_of(const fs::path& loader, bool is_for_sycl) {
  constexpr std::size_t kLargest = std::size_t{256} << 20;
  std::error_code error;
  if (!fs::is_regular_file(loader, error)) return "is missing";
  const Linking linking = linking_of(loader);
  if (!linking.trouble.empty()) return "needs " + linking.trouble;
  if (linking.libraries.empty()) return "is not a library that can be loaded";
  if (!is_for_sycl) return "";
  // A file's name need not have its version. SYCL crashes on 1.8, which lacks this function, and runs on 1.21.
  if (!contains(os::read_file(loader, kLargest), "zeInitDrivers")) return "is too old for SYCL";
  const bool has_layer =
      fs::exists(loader.parent_path() / kTracingLayer, error) || !on_library_path(kTracingLayer).empty();
  return has_layer ? "" : fmt::format("has no {} beside it, without which SYCL finds no device", kTracingLayer);
}

}  // namespace

std::string trouble_with_loader(const ProgramFiles& program) {
  if (program.loader.empty()) return "no Level Zero loader is installed";
  // A script may start anything. Only a program that calls Level Zero itself is known to do without SYCL.
  const std::string fault = fault_of(program.loader, !program.sycl_folder.empty() || !program.links_loader);
  return fault.empty() ? "" : fmt::format("the Level Zero loader {} {}", program.loader.native(), fault);
}

fs::path other_loader(const ProgramFiles& program) {
  const fs::path beside = program.sycl_folder / kLoaderName;
  if (!program.sycl_folder.empty() && fault_of(beside, true).empty()) return program.sycl_folder / kLoaderName;
  return fault_of(bundled_loader(), true).empty() ? bundled_loader() : fs::path();
}

std::string remedy_for_loader(bool is_simulated) {
  const std::string install =
      "run `micromamba create -p DIR -c conda-forge level-zero`, and put DIR/lib on LD_LIBRARY_PATH";
  const std::string fault = fault_of(bundled_loader(), true);
  if (!is_simulated) return "install a current one (libze1 or level-zero), or on a machine with no GPU use --simulate";
  return fault.empty() ? install : fmt::format("zeleak's own {}, so {}", fault, install);
}

void link_loader(const fs::path& loader, const fs::path& folder) {
  fs::create_directory(folder);
  for (const char* name : {kLoaderName, kTracingLayer, "libze_validation_layer.so.1", "libstdc++.so.6"}) {
    const fs::path library = loader.parent_path() / name;
    if (fs::exists(library)) fs::create_symlink(library, folder / name);
  }
}

}  // namespace zeleak::command
