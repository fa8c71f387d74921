#include "linker/blind_spots.hpp"

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

#include "api/catalogue.hpp"
#include "linker/elf_symbols.hpp"
#include "linker/loaded_objects.hpp"
#include "os/text.hpp"

namespace zeleak::linker {
namespace {

std::atomic<bool> tables_patched = false;
std::atomic<std::uint64_t> loads_without_loader = 0;  // the linker's count, when last there was no loader

// RTLD_DEEPBIND binds a library to the loader directly. If that library is also what brought the loader in, the loader
// binds to its own getters, and nothing passes through us.
std::vector<std::string> libraries_bound_past_us() {
  // Every dlclose comes here, in programs that never use Level Zero too, so each library is looked at only once.
  const std::uint64_t loads = load_counts().loads;
  std::vector<LoadedObject> loaders;
  for_each_object_loaded_since(loads_without_loader, [&](const LoadedObject& object) {
    if (ElfSymbols(object.base, object.dynamic).is_loader()) loaders.push_back(object);
  });
  if (loaders.empty()) {
    loads_without_loader = loads;
    return {};
  }

  const auto is_past_us = [&](const ElfSymbols::Import& import) {
    if (std::ranges::none_of(loaders, [&](const auto& loader) { return loader.contains(import.bound_to); })) {
      return false;
    }
    const auto function = function_named(import.name);
    return function && (changes_lifetime(row_of(*function).role) || row_of(*function).role == Role::init);
  };
  std::vector<std::string> libraries;
  for_each_loaded_object([&](const LoadedObject& object) {
    const ElfSymbols symbols(object.base, object.dynamic);
    if (symbols.is_loader() || symbols.is_below_loader()) return;
    if (std::ranges::any_of(symbols.imports(), is_past_us)) libraries.emplace_back(object.name);
  });
  return libraries;
}

// dlmopen gives a library a namespace of its own, with no preloaded library in it. From version 2 of the debugger
// interface on (glibc 2.35), the namespaces are chained. The program's DT_DEBUG entry leads to the linker's own copy.
bool loader_is_in_another_namespace() {
  struct Namespace {
    r_debug base;
    const Namespace* next;
  };
  bool found = false;
  const auto program = reinterpret_cast<std::uintptr_t>(_r_debug.r_map->l_ld);
  with_loaded_object_at(program, [&](const LoadedObject& object) {  // for the lock, which guards every list
    for (const ElfW(Dyn)* entry = object.dynamic; entry->d_tag != DT_NULL; ++entry) {
      const auto* first = reinterpret_cast<const Namespace*>(entry->d_un.d_ptr);
      if (entry->d_tag != DT_DEBUG || first == nullptr || first->base.r_version < 2) continue;
      for (const Namespace* other = first->next; other != nullptr; other = other->next) {
        for (const link_map* map = other->base.r_map; map != nullptr; map = map->l_next) {
          found = found || base_name(map->l_name).starts_with("libze_loader");
        }
      }
    }
  });
  return found;
}

}  // namespace

void note_loader_tables_patched() { tables_patched = true; }

std::vector<std::string> blind_spots() {
  std::vector<std::string> causes;
  if (loader_is_in_another_namespace()) {
    causes.emplace_back("a Level Zero loader was opened with dlmopen, where no call is seen");
  }
  if (tables_patched) return causes;
  for (const std::string& library : libraries_bound_past_us()) {
    causes.push_back(library + " calls the Level Zero loader directly, as RTLD_DEEPBIND makes it, and is not traced; " +
                     "add libze_loader.so.1 to the end of LD_PRELOAD to trace it");
  }
  return causes;
}

// Cold, which puts it next to the destructors, and calling nothing that lies elsewhere in the library.
[[gnu::cold]] bool surely_has_no_level_zero() noexcept {
  struct Seen {
    unsigned long long ever_loaded = 0;
    unsigned objects = 0;
    unsigned with_prefix = 0;  // this library is one
  } seen;
  const ListGuard guard;
  dl_iterate_phdr(
      [](dl_phdr_info * object, std::size_t /*size*/, void* data) __attribute__((cold)) {
        auto& sum = *static_cast<Seen*>(data);
        sum = {object->dlpi_adds, sum.objects + 1, sum.with_prefix};
        for (const char* at = object->dlpi_name; *at != '\0'; ++at) {
          if (at[0] == 'l' && at[1] == 'i' && at[2] == 'b' && at[3] == 'z' && at[4] == 'e') ++sum.with_prefix;
        }
        return 0;
      },
      &seen);
  // Otherwise some have gone, or are in another namespace.
  return seen.ever_loaded == seen.objects && seen.with_prefix <= 1;
}

bool loader_has_unknown_acquire() {
  bool found = false;
  for_each_loaded_object([&](const LoadedObject& object) {
    const ElfSymbols symbols(object.base, object.dynamic);
    found =
        found || (symbols.is_loader() && std::ranges::any_of(symbols.defined_functions(), [](std::string_view name) {
                    return sounds_like_acquire(name) && !function_named(name);
                  }));
  });
  return found;
}

}  // namespace zeleak::linker
