// One compilation unit, indexed in a single walk. libdw's own searches walk the whole unit for every address, and a
// unit that includes SYCL has a million entries.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/frame.hpp"

namespace zeleak {

// Entries by the addresses of their code.
class DieRanges {
 public:
  // Says whether it has any code.
  bool add(Dwarf_Die& die);
  [[nodiscard]] std::optional<Dwarf_Die> find(Dwarf_Addr address) const;

 private:
  struct Range {
    Dwarf_Addr end;
    Dwarf_Die die;
  };
  std::map<Dwarf_Addr, Range> by_start_;
};

// Addresses are DWARF's, without the module's bias.
class DwarfUnit {
 public:
  explicit DwarfUnit(Dwarf_Die unit);

  // The last frame has no function if DWARF describes none there.
  CallSite call_returning_to(Dwarf_Addr return_address);
  [[nodiscard]] std::vector<Dwarf_Addr> tail_calls_in(const std::string& symbol) const;

 private:
  void index_children(Dwarf_Die& parent, const std::string& function, int depth);
  void index_call(Dwarf_Die& call, const std::string& function);
  [[nodiscard]] std::string function_name(Dwarf_Die function) const;
  [[nodiscard]] std::string path(const char* file);

  Dwarf_Die unit_;
  Dwarf_Die tree_;  // differs with split DWARF
  DieRanges functions_;
  std::unordered_map<const void*, Dwarf_Die> scopes_;  // of functions, classes and namespaces, by their own entry
  std::unordered_map<Dwarf_Addr, Dwarf_Die> callees_;  // by return address
  std::unordered_map<std::string, std::vector<Dwarf_Addr>> tail_calls_;
};

}  // namespace zeleak
