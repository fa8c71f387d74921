// No registry that the tests use has the compiler of SYCL 2026. That of 2025 compiles against its headers, but
// describes a program's kernels in an older layout. This stands in for the two functions that take the description, and
// converts.
#include <dlfcn.h>

#include <cstdint>
#include <span>
#include <vector>

namespace {

struct OldEntry {
  void* address;
  const char* name;
  std::uint64_t size;
  std::uint64_t flags;
};

struct NewEntry {
  std::uint64_t reserved = 0;
  std::uint16_t version = 1;
  std::uint16_t kind = 8;  // SYCL
  std::uint32_t flags = 0;
  void* address = nullptr;
  const char* name = nullptr;
  std::uint64_t unused[3]{};
};

template <class T>
struct Run {
  T* begin;
  T* end;
};

struct Heading {
  std::uint16_t version;
  std::uint8_t kind;
  std::uint8_t format;
  const char* target_and_options[3];
};

struct OldImage {
  Heading heading;
  Run<char> manifest;
  Run<char> code;
  Run<OldEntry> entries;
  Run<char> properties;
};

struct NewImage {
  Heading heading;
  Run<char> code;
  Run<NewEntry> entries;
  Run<char> properties;
};

template <class Image>
struct Images {
  std::uint16_t version;
  std::uint16_t count;
  Image* images;
  Run<char> host_entries;
};

Images<NewImage> converted;

void pass_to(const char* function) {
  reinterpret_cast<void (*)(Images<NewImage>*)>(dlsym(RTLD_NEXT, function))(&converted);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the runtime's names
extern "C" void __sycl_register_lib(const void* description) {
  const auto& old = *static_cast<const Images<OldImage>*>(description);
  converted = {old.version, old.count, new NewImage[old.count], {}};
  NewImage* image = converted.images;
  for (const OldImage& from : std::span(old.images, old.count)) {
    auto& entries = *new std::vector<NewEntry>;
    for (const OldEntry& entry : std::span(from.entries.begin, from.entries.end)) {
      entries.push_back({.name = entry.name});
    }
    *image = {from.heading, from.code, {entries.data(), entries.data() + entries.size()}, from.properties};
    (image++)->heading.version = 3;
  }
  pass_to("__sycl_register_lib");
}

extern "C" void __sycl_unregister_lib(const void* /*description*/) { pass_to("__sycl_unregister_lib"); }
// NOLINTEND(bugprone-reserved-identifier)
