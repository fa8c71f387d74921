// What can be learnt from the files of a command, without running it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace zeleak::command {

inline constexpr const char* kLoaderName = "libze_loader.so.1";

std::string found_on_path(const std::string& program);
bool is_static(const std::string& path);

struct Linking {
  std::map<std::string, std::filesystem::path> libraries;  // by name; the path is empty for one that is not found
  std::string trouble;                                     // the first library or version that is lacking
};
// As the dynamic linker would load this program or library, and another with it. None of their code runs.
Linking linking_of(const std::filesystem::path& file, const std::string& with = "");

// The first file of this name in LD_LIBRARY_PATH, or an empty path.
std::filesystem::path on_library_path(const std::string& name);

// Where zeleak is installed.
std::filesystem::path own_prefix();

struct ProgramFiles {
  std::filesystem::path sycl_folder;  // empty if no SYCL runtime was found
  bool lacks_sycl = false;            // it links one that the dynamic linker does not find
  bool links_loader = false;
  std::filesystem::path loader;  // the one that it would load; empty if there is none
};
// Any word of the command may be the program, as in `mpirun -n 4 ./app`. A script or an interpreter has its libraries
// in the `lib` beside its `bin`.
ProgramFiles files_of(const std::vector<std::string>& command);

}  // namespace zeleak::command
