// Turns addresses into places in modules, which still mean something once the library or the process has gone.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stack/loaded_objects.hpp"

namespace zeleak::stack {

struct ModuleOffset {
  std::uint16_t module;  // 0: in no module, and the offset is the address
  std::uint64_t offset;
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
    std::uintptr_t begin;
    std::uintptr_t end;
    std::uintptr_t base;
    std::string name;
    std::string build_id;
    bool is_this_library;
    std::uint16_t number = 0;
  };

  static std::vector<Entry> list_entries();
  std::uint16_t number_of(Entry& entry);

  Numbering numbering_;
  std::mutex mutex_;
  std::uint64_t changes_ = 0;   // loads and unloads when the entries were listed
  std::vector<Entry> entries_;  // by address
};

}  // namespace zeleak::stack
