// Which Level Zero loader a simulated run takes, and what is wrong with the others.
#pragma once

#include <filesystem>
#include <string>

#include "program_files.hpp"

namespace zeleak::command {

// Why the program's own loader will not do, as a whole clause. Empty if it will.
std::string trouble_with_loader(const ProgramFiles& program);

// One to put in the place of the program's own: that beside its SYCL runtime, or else zeleak's. Empty if neither will
// do.
std::filesystem::path other_loader(const ProgramFiles& program);

// What the user can do about a loader that will not do.
std::string remedy_for_loader(bool is_simulated);

// Makes a folder for LD_LIBRARY_PATH that has this loader, and of its neighbours only those that it needs.
void link_loader(const std::filesystem::path& loader, const std::filesystem::path& folder);

}  // namespace zeleak::command
