#include "program_files.hpp"

#include <elf.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "arch/x86_64/machine.hpp"
#include "os/descriptor.hpp"
#include "os/text.hpp"

namespace zeleak::command {
namespace {

namespace fs = std::filesystem;

enum class Binary : std::uint8_t { none, statically_linked, dynamically_linked };

// An executable that names no interpreter never meets the dynamic linker.
Binary binary_at(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  if (!file.read(reinterpret_cast<char*>(&header), sizeof header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return Binary::none;
  }
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!file.read(reinterpret_cast<char*>(&segment), sizeof segment)) return Binary::none;
    if (segment.p_type == PT_INTERP) return Binary::dynamically_linked;
  }
  return Binary::statically_linked;
}

std::vector<fs::path> library_path() {
  const char* path = std::getenv("LD_LIBRARY_PATH");
  const std::vector<std::string_view> folders = split(path == nullptr ? "" : path, ":");
  return {folders.begin(), folders.end()};
}

bool has_sycl(const fs::path& folder) {
  std::error_code error;
  return std::any_of(fs::directory_iterator(folder, error), {}, [](const fs::directory_entry& entry) {
    return entry.path().filename().native().starts_with("libsycl.so");
  });
}

std::vector<fs::path> programs_in(const std::vector<std::string>& command) {
  constexpr std::size_t kMost = 8;
  std::vector<fs::path> programs;
  for (const std::string& word : command) {
    const std::string path = found_on_path(word);
    std::error_code error;
    if (programs.size() < kMost && fs::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0) {
      programs.push_back(fs::absolute(path, error));
    }
  }
  return programs;
}

}  // namespace

std::string found_on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  if (contains(program, "/") || path == nullptr) return program;
  for (std::string_view directory : split(path, ":")) {
    std::string candidate = std::string(directory.empty() ? "." : directory).append("/").append(program);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return program;
}

bool is_static(const std::string& path) { return binary_at(path) == Binary::statically_linked; }

// This is what ldd does. It lists "NAME => PATH (ADDRESS)" or "NAME => not found", after any version that is lacking.
Linking linking_of(const fs::path& file, const std::string& with) {
  constexpr std::size_t kLimit = std::size_t{1} << 20;
  const auto answer = os::Descriptor::in_memory("zeleak.libraries");
  const pid_t child = fork();
  if (child < 0) os::throw_errno("fork");
  if (child == 0) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(answer.get(), stream);
    setenv("LD_TRACE_LOADED_OBJECTS", "1", 1);
    setenv("LD_PRELOAD", with.c_str(), 1);
    execl(arch::kDynamicLinker, arch::kDynamicLinker, file.c_str(), nullptr);
    _exit(1);
  }
  waitpid(child, nullptr, 0);
  const std::string text = os::read_all(answer.get(), "the dynamic linker's answer", kLimit);
  Linking linking;
  for (const std::string_view line : split(text, "\n")) {
    const auto sides = split(trimmed(line), " => ");
    const bool is_found = sides.back() != "not found";
    if (sides.size() == 2) {
      linking.libraries[std::string(sides[0])] = is_found ? sides[1].substr(0, sides[1].rfind(" (")) : "";
    }
    if (!linking.trouble.empty()) continue;
    if (!is_found) linking.trouble = sides[0];
    if (const auto words = split(line, ": version `"); words.size() == 2) {
      linking.trouble.append("a newer ").append(base_name(words[0])).append(", with ");
      linking.trouble.append(words[1].substr(0, words[1].find('\'')));
    }
  }
  return linking;
}

fs::path on_library_path(const std::string& name) {
  std::error_code error;
  for (const fs::path& folder : library_path()) {
    if (!folder.empty() && fs::exists(folder / name, error)) return fs::absolute(folder / name, error);
  }
  return {};
}

fs::path own_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

ProgramFiles files_of(const std::vector<std::string>& command) {
  ProgramFiles files;
  std::error_code error;
  std::vector<fs::path> folders = library_path();
  for (const fs::path& program : programs_in(command)) {
    if (program.parent_path().filename() == "bin") folders.push_back(program.parent_path().parent_path() / "lib");
    if (binary_at(program) != Binary::dynamically_linked) continue;
    for (const auto& [name, path] : linking_of(fs::canonical(program, error)).libraries) {
      const bool is_sycl = name.starts_with("libsycl.so") || name.starts_with("libsycl-preview.so");
      if (is_sycl && files.sycl_folder.empty()) files.sycl_folder = path.parent_path();
      if (is_sycl) files.lacks_sycl = path.empty();
      if (name == kLoaderName) std::tie(files.links_loader, files.loader) = std::pair(true, path);
    }
  }
  folders.push_back(own_prefix() / "lib");
  const auto with_sycl = std::ranges::find_if(folders, has_sycl);
  if (files.sycl_folder.empty() && with_sycl != folders.end()) files.sycl_folder = *with_sycl;
  if (!files.sycl_folder.empty()) files.sycl_folder = fs::weakly_canonical(files.sycl_folder, error);
  if (files.links_loader) return files;

  // SYCL opens the loader by its name, from a library whose RUNPATH is its own folder.
  files.loader = on_library_path(kLoaderName);
  if (files.loader.empty() && !files.sycl_folder.empty() && fs::exists(files.sycl_folder / kLoaderName, error)) {
    files.loader = files.sycl_folder / kLoaderName;
  }
  if (files.loader.empty()) {
    files.loader = linking_of(fs::read_symlink("/proc/self/exe"), kLoaderName).libraries[kLoaderName];
  }
  return files;
}

}  // namespace zeleak::command
