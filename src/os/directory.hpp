// Directories, for the library: std::filesystem would bring the locale machinery into every process.
#pragma once

#include <sys/stat.h>

#include <string>

namespace zeleak::os {

inline std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

// What goes wrong here shows when a file is created there.
inline void make_directories(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0777);
  }
}

}  // namespace zeleak::os
