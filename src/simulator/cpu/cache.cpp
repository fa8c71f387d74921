#include "simulator/cpu/cache.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "simulator/core/settings.hpp"

namespace zesim::opencl {
namespace {

namespace fs = std::filesystem;

std::string hash_of(std::string_view bytes) {
  return std::to_string(bytes.size()) + "-" + std::to_string(std::hash<std::string_view>()(bytes));
}

std::string file_name_for(const std::vector<Source>& sources) {
  std::string key = compiler_identity();
  for (const auto& [code, constants] : sources) {
    key += ' ' + hash_of(code);
    for (const auto& [id, value] : constants) key += ' ' + std::to_string(id) + '=' + hash_of(value);
  }
  return hash_of(key) + ".bin";
}

std::shared_ptr<Program> load_from(const fs::path& path) try {
  std::ifstream file(path, std::ios::binary);
  std::string hash;
  std::ostringstream binary;
  if (!std::getline(file, hash) || !(binary << file.rdbuf()) || hash != hash_of(binary.view())) return nullptr;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);  // the oldest are deleted first
  return load(binary.view());
} catch (const Error&) {
  return nullptr;
}

void store(const fs::path& path, const std::string& binary) {
  const fs::path partial = path.native() + "." + std::to_string(getpid());
  std::ofstream(partial, std::ios::binary) << hash_of(binary) << '\n' << binary;
  std::error_code ignored;
  fs::rename(partial, path, ignored);
}

}  // namespace

std::shared_ptr<Program> build_or_load(const std::vector<Source>& sources) {
  if (settings().cache.empty()) return build(sources);
  const fs::path path = fs::path(settings().cache) / file_name_for(sources);
  if (auto program = load_from(path)) return program;
  auto program = build(sources);
  store(path, binary_of(*program));
  return program;
}

}  // namespace zesim::opencl
