// Symbol lookup in a loaded object. Unlike dlsym, it leaves the program's pending dlerror alone.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

// A sanitizer's runtime calls dlsym before it is ready, and before the functions of libc that it wraps can be called.
// So what the dlsym hook needs for a name that is not ours is uninstrumented and calls nothing.
#ifdef __clang__  // whose no_sanitize leaves ThreadSanitizer's calls on entry and exit
#define ZELEAK_BEFORE_LIBC __attribute__((no_sanitize("address", "undefined"), disable_sanitizer_instrumentation))
#else
#define ZELEAK_BEFORE_LIBC __attribute__((no_sanitize("address", "thread", "undefined")))
#endif

namespace zeleak::linker {

class ElfSymbols {
 public:
  ZELEAK_BEFORE_LIBC ElfSymbols(std::uintptr_t base, const ElfW(Dyn) * dynamic);

  // The function of that name that the object defines, or null.
  [[nodiscard]] ZELEAK_BEFORE_LIBC void* find(const char* name) const;

  [[nodiscard]] bool is_loader() const { return find("zeLoaderInit") != nullptr; }
  // A driver or one of the loader's layers.
  [[nodiscard]] bool is_below_loader() const { return !is_loader() && find("zeGetGlobalProcAddrTable") != nullptr; }

  [[nodiscard]] std::vector<std::string_view> strings_tagged(ElfW(Sxword) tag) const;  // DT_NEEDED, DT_SONAME
  [[nodiscard]] std::vector<std::string_view> defined_functions() const;

  // A function that the object calls, with the address that its slot holds now.
  struct Import {
    std::string_view name;
    std::uintptr_t bound_to;
  };
  [[nodiscard]] std::vector<Import> imports() const;

 private:
  [[nodiscard]] ZELEAK_BEFORE_LIBC std::uintptr_t number(ElfW(Sxword) tag) const;
  [[nodiscard]] ZELEAK_BEFORE_LIBC std::uintptr_t address(ElfW(Sxword) tag) const;
  [[nodiscard]] ZELEAK_BEFORE_LIBC bool defines(std::uint32_t index, const char* name) const;
  [[nodiscard]] std::uint32_t symbol_count() const;

  std::uintptr_t base_;
  const ElfW(Dyn) * dynamic_;
  const ElfW(Sym) * symbols_;
  const char* strings_;
  const ElfW(Half) * versions_;
  const std::uint32_t* gnu_hash_;
  const std::uint32_t* sysv_hash_;
};

// The next definition after this library among those loaded at start-up, which never go, so that no lock is needed.
// Only for functions that libc defines: the search ends there at the latest.
ZELEAK_BEFORE_LIBC void* next_libc_function(const char* name);

}  // namespace zeleak::linker
