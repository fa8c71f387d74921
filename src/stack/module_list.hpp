// Turns addresses into places in modules, which still mean something once the library or the process has gone.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/runtimes.hpp"
#include "linker/loaded_objects.hpp"
#include "os/locks.hpp"

namespace zeleak::stack {

struct ModuleOffset {
  std::uint16_t module;  // 0: in no module, and the offset is the address
  std::uint64_t offset;
  Library library = Library::program;
};

class ModuleList {
 public:
  // Gives the number, from 1, by which a module is known. Asked only for modules that a stack points into.
  using Numbering = std::function<std::uint16_t(std::string_view path, std::string_view build_id)>;

  explicit ModuleList(Numbering numbering) : numbering_(std::move(numbering)) {}

  // The addresses must be those of frames that are still on the stack. Frames of this library are left out.
  std::vector<ModuleOffset> locate(std::span<const std::uintptr_t> addresses);

 private:
  struct Entry {
    std::uintptr_t begin = 0;
    std::uintptr_t base = 0;
    std::uint16_t number = 0;  // 0 for this library
    Library library = Library::program;
  };

  std::optional<Entry> known_entry(std::uintptr_t address, std::uint64_t unloads);
  std::optional<Entry> look_up(std::uintptr_t address, std::uint64_t unloads);

  Numbering numbering_;
  os::Mutex mutex_;                          // never held while the linker's lock is taken
  std::uint64_t unloads_ = 0;                // the linker's count, as of which the entries hold
  std::map<std::uintptr_t, Entry> entries_;  // by their end; only those that a stack has pointed into
};

}  // namespace zeleak::stack
