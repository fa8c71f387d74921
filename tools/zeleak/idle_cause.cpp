#include "idle_cause.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "os/descriptor.hpp"
#include "os/text.hpp"

namespace zeleak::command {
namespace {

std::string found_on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  if (contains(program, "/") || path == nullptr) return program;
  for (std::string_view directory : split(path, ":")) {
    std::string candidate = std::string(directory.empty() ? "." : directory).append("/").append(program);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return program;
}

// An executable that names no interpreter never meets the dynamic linker.
bool is_static(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  if (!file.read(reinterpret_cast<char*>(&header), sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return false;
  }
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!file.read(reinterpret_cast<char*>(&segment), sizeof segment) || segment.p_type == PT_INTERP) return false;
  }
  return true;
}

// Why the loader cannot be loaded by its usual name, as SYCL and Python load it; empty if it can. In a child, because a
// broken loader may crash.
std::string trouble_with_loader() {
  const auto answer = os::Descriptor::in_memory("zeleak.loader");
  const pid_t child = fork();
  if (child == 0) {
    if (dlopen("libze_loader.so.1", RTLD_NOW) == nullptr) os::write_all(answer.get(), dlerror());
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return "";
  constexpr std::size_t kLimit = std::size_t{1} << 20;
  return status != 0 ? "it crashes" : os::read_all(answer.get(), "the loader's error", kLimit);
}

std::string cause(const Report& report, const std::string& program) {
  if (!report.processes.empty()) return "Level Zero found no driver; on a machine with no GPU, use --simulate";
  const std::string path = found_on_path(program);
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0) {
    return program + " is setuid or setgid, and the dynamic linker ignores LD_PRELOAD in such a program";
  }
  if (is_static(path)) return program + " is statically linked, so nothing can be preloaded into it";
  if (const std::string trouble = trouble_with_loader(); !trouble.empty()) {
    return "no process made a Level Zero call, and the Level Zero loader is missing or fails to load (" + trouble +
           "); install it (libze1 or level-zero), or add its folder to LD_LIBRARY_PATH";
  }
  return "no process made a Level Zero call, unless it had dropped LD_PRELOAD; --allow-idle lets such a run pass";
}

}  // namespace

void explain_if_idle(Report& report, const std::string& program) {
  if (!report.traced && report.gaps.empty()) report.notes.push_back(cause(report, program));
}

}  // namespace zeleak::command
