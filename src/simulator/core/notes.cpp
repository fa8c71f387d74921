#include "simulator/core/notes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include "simulator/core/registry.hpp"

namespace zesim {
namespace {

bool append_to(const char* name, const std::string& text) {
  const char* directory = std::getenv("ZELEAK_INTERNAL_RUN_DIR");
  if (directory == nullptr) return false;
  const int fd =
      open(std::string(directory).append("/").append(name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (fd < 0) return false;
  const bool written = std::cmp_equal(write(fd, text.data(), text.size()), text.size());
  close(fd);
  return written;
}

}  // namespace

void note(const std::string& text) {
  std::string line = text;
  std::ranges::replace(line, '\n', ' ');
  line += '\n';
  if (!immortal<std::set<std::string>>().insert(line).second) return;
  if (!append_to("simulator-notes", line)) std::fprintf(stderr, "zesim: %s", line.c_str());
}

void note_lacking(std::string_view what) {
  note("the simulator lacks " + std::string(what) + ", and answered ZE_RESULT_ERROR_UNSUPPORTED_FEATURE");
}

void note_skipped_kernel() {
  static bool is_noted = false;
  if (!std::exchange(is_noted, true)) append_to("skipped-kernels", "");
}

}  // namespace zesim
