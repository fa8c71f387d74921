#include "linker/sycl_runtime.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "api/runtimes.hpp"
#include "linker/elf_symbols.hpp"
#include "linker/loaded_objects.hpp"
#include "os/descriptor.hpp"
#include "os/process.hpp"
#include "os/text.hpp"

namespace zeleak::linker {
namespace {

template <class T>
T read_struct(int fd, std::uint64_t offset) {
  T value{};
  return pread(fd, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value ? value : T{};
}

// The start of the .comment section, which is not loaded. Empty if the file has none.
std::string comment_in(int fd) {
  constexpr std::string_view kName(".comment\0", 9);
  constexpr std::size_t kLongest = 4096;
  const auto header = read_struct<Elf64_Ehdr>(fd, 0);
  const auto section = [&](std::size_t i) {
    return read_struct<Elf64_Shdr>(fd, header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  const Elf64_Shdr names = section(header.e_shstrndx);
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr each = section(i);
    const auto name = read_struct<std::array<char, kName.size()>>(fd, names.sh_offset + each.sh_name);
    if (std::string_view(name.data(), name.size()) != kName) continue;
    std::string text(std::min(each.sh_size, kLongest), '\0');
    return pread(fd, text.data(), text.size(), static_cast<off_t>(each.sh_offset)) > 0 ? text : "";
  }
  return "";
}

// Each release is built with its own compiler, which signs it: "Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 (...)".
std::optional<SyclRelease> release_of(const std::string& path) {
  constexpr std::string_view kSignature = "oneAPI DPC++/C++ Compiler ";
  const os::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string comment = comment_in(file.get());
  const auto at = comment.find(kSignature);
  if (at == std::string::npos) return std::nullopt;
  const auto parts = split(std::string_view(comment).substr(at + kSignature.size()), ".");
  const auto year = number_in<std::uint16_t>(parts.front());
  const auto update = parts.size() > 2 ? number_in<std::uint16_t>(parts[1]) : std::nullopt;
  return year && update ? std::optional(SyclRelease{*year, *update}) : std::nullopt;
}

bool holds_the_loader(const LoadedObject& object) {
  const ElfSymbols symbols(object.base, object.dynamic);
  const auto has = [&](ElfW(Sxword) tag, std::string_view start) {
    return std::ranges::any_of(symbols.strings_tagged(tag),
                               [&](std::string_view name) { return name.starts_with(start); });
  };
  return has(DT_SONAME, "libur_loader") ||
         ((has(DT_SONAME, "libsycl.") || has(DT_SONAME, "libsycl-preview.")) && !has(DT_NEEDED, "libur_loader"));
}

// The kernel's name for the file is absolute, and names no other file if this one was replaced.
std::optional<SyclRuntime> runtime_from(std::uintptr_t begin, void* printer = nullptr) {
  if (begin == 0) return std::nullopt;
  const os::Uncancellable guard;
  const std::string path = os::file_mapped_at(begin);
  return SyclRuntime{path, release_of(path), printer};
}

}  // namespace

// The printer takes the address of each argument. Given zeros it follows no pointer, and writes ".a = 0, .b = {.c =
// 0}".
std::optional<std::size_t> arity_of(void* printer, std::uint32_t function) {
  alignas(64) static constexpr std::array<char, 256> kZeros{};
  std::array<const void*, 64> arguments{};
  arguments.fill(kZeros.data());
  std::string text(16384, '\0');
  using Printer =
      int (*)(std::uint32_t function, const void* arguments, char* text, std::size_t room, std::size_t* size);
  std::size_t size = 0;
  if (printer == nullptr ||
      reinterpret_cast<Printer>(printer)(function, &arguments, text.data(), text.size(), &size) != 0) {
    return std::nullopt;
  }
  std::size_t arity = 0;
  int depth = 0;
  for (const char letter : text) {
    depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    if (letter == '=' && depth == 0) ++arity;
  }
  return arity;
}

std::optional<SyclRuntime> sycl_runtime_at(std::uintptr_t address) {
  std::uintptr_t begin = 0;
  void* printer = nullptr;
  with_loaded_object_at(address, [&](const LoadedObject& object) {
    if (!holds_the_loader(object)) return;
    begin = object.begin;
    printer = ElfSymbols(object.base, object.dynamic).find("urPrintFunctionParams");
  });
  return runtime_from(begin, printer);
}

bool is_in_runtime(std::uintptr_t address) {
  bool is_in = false;
  with_loaded_object_at(address, [&](const LoadedObject& object) {
    const Library library = library_of_module(object.name);
    is_in = is_part_of_sycl(library) || library == Library::openmp;
  });
  return is_in;
}

std::optional<SyclRuntime> sycl_runtime_above(std::uintptr_t address) {
  bool is_adapter = false;
  with_loaded_object_at(address, [&](const LoadedObject& object) {
    is_adapter = library_of_module(object.name) == Library::sycl_adapter;
  });
  if (!is_adapter) return std::nullopt;
  std::uintptr_t begin = 0;
  for_each_loaded_object([&](const LoadedObject& object) {
    is_adapter = is_adapter && !object.contains(address);  // the search ends there
    if (is_adapter && holds_the_loader(object)) begin = object.begin;
  });
  return runtime_from(begin);
}

}  // namespace zeleak::linker
