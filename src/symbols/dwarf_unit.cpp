#include "symbols/dwarf_unit.hpp"

#include <dwarf.h>

#include <filesystem>

#include "symbols/names.hpp"

namespace zeleak {
namespace {

constexpr int kMaxDepth = 256;

const char* text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

bool address_of(Dwarf_Die& die, unsigned name, Dwarf_Addr& address) {
  Dwarf_Attribute attribute;
  return dwarf_formaddr(dwarf_attr(&die, name, &attribute), &address) == 0;
}

bool follow(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formref_die(dwarf_attr(&die, name, &attribute), &die) != nullptr;
}

const char* linkage_name(Dwarf_Die& function) {
  const char* name = text_of(function, DW_AT_linkage_name);
  return name != nullptr ? name : text_of(function, DW_AT_MIPS_linkage_name);
}

std::string symbol_of(Dwarf_Die function) {
  const char* name = linkage_name(function);
  if (name == nullptr) name = text_of(function, DW_AT_name);
  return name != nullptr ? name : "";
}

// The inlined calls that hold the address, outermost first.
void add_inlined_calls(Dwarf_Die scope, Dwarf_Addr address, std::vector<Dwarf_Die>& chain) {
  Dwarf_Die child;
  for (int more = dwarf_child(&scope, &child); more == 0;) {
    const int tag = dwarf_tag(&child);
    if (tag != DW_TAG_subprogram && dwarf_haspc(&child, address) == 1) {
      if (tag == DW_TAG_inlined_subroutine) chain.push_back(child);
      more = dwarf_child(&child, &child);
    } else {
      more = dwarf_siblingof(&child, &child);
    }
  }
}

}  // namespace

bool DieRanges::add(Dwarf_Die& die) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  bool any = false;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    if (start == 0 || end <= start) continue;  // code that the linker discarded
    by_start_.try_emplace(start, Range{end, die});
    any = true;
  }
  return any;
}

std::optional<Dwarf_Die> DieRanges::find(Dwarf_Addr address) const {
  const auto after = by_start_.upper_bound(address);
  if (after == by_start_.begin() || address >= std::prev(after)->second.end) return std::nullopt;
  return std::prev(after)->second.die;
}

DwarfUnit::DwarfUnit(Dwarf_Die unit) : unit_(unit), tree_(unit) {
  std::uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(unit_.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  if (type == DW_UT_skeleton && split.addr != nullptr) tree_ = split;
  index_children(tree_, "", 0);
}

void DwarfUnit::index_children(Dwarf_Die& parent, const std::string& function, int depth) {
  Dwarf_Die child;
  for (int more = dwarf_child(&parent, &child); more == 0 && depth < kMaxDepth;
       more = dwarf_siblingof(&child, &child)) {
    switch (dwarf_tag(&child)) {
      case DW_TAG_subprogram:
        if (dwarf_hasattr(&child, DW_AT_linkage_name) == 0) scopes_.emplace(child.addr, parent);
        index_children(child, functions_.add(child) ? symbol_of(child) : "", depth + 1);
        break;
      case DW_TAG_namespace:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
      case DW_TAG_module:
      case DW_TAG_lexical_block:
      case DW_TAG_inlined_subroutine:
        scopes_.emplace(child.addr, parent);
        index_children(child, function, depth + 1);
        break;
      case DW_TAG_call_site:
      case DW_TAG_GNU_call_site:
        index_call(child, function);
        break;
      default:
        break;
    }
  }
}

void DwarfUnit::index_call(Dwarf_Die& call, const std::string& function) {
  Dwarf_Addr address = 0;
  // Clang gives a tail call the address of its jump, and anything inside that will do.
  if (!address_of(call, DW_AT_call_return_pc, address) && !address_of(call, DW_AT_low_pc, address)) {
    if (!address_of(call, DW_AT_call_pc, address)) return;
    ++address;
  }
  Dwarf_Die callee = call;
  if (follow(callee, DW_AT_call_origin) || follow(callee, DW_AT_abstract_origin)) callees_.emplace(address, callee);
  if (dwarf_hasattr(&call, DW_AT_call_tail_call) != 0 || dwarf_hasattr(&call, DW_AT_GNU_tail_call) != 0) {
    tail_calls_[function].push_back(address);
  }
}

// GCC gives a function with internal linkage no linkage name. Its scopes are then named from the tree, and not from
// the symbol table, so that it has the same name whether it is inlined or not.
std::string DwarfUnit::function_name(Dwarf_Die function) const {
  std::string name;
  Dwarf_Die die = function;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    const int tag = dwarf_tag(&die);
    const std::string inner = name.empty() ? "" : "::" + name;
    if (const char* linkage = linkage_name(die); linkage != nullptr && tag != DW_TAG_structure_type) {
      return demangled(linkage) + inner;
    }
    if (tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit) break;
    if (const char* own = text_of(die, DW_AT_name)) {
      name = own + inner;
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
      name = "{lambda}" + inner;
    }
    // The declaration is where the scopes are.
    for (int hops = 0; hops < 4 && (follow(die, DW_AT_abstract_origin) || follow(die, DW_AT_specification));) ++hops;
    const auto scope = scopes_.find(die.addr);
    if (scope == scopes_.end()) break;
    die = scope->second;
  }
  return name;
}

std::string DwarfUnit::path(const char* file) {
  if (file == nullptr) return {};
  const char* directory = text_of(unit_, DW_AT_comp_dir);
  return (std::filesystem::path(directory != nullptr ? directory : "") / file).lexically_normal().string();
}

CallSite DwarfUnit::call_returning_to(Dwarf_Addr return_address) {
  const Dwarf_Addr address = return_address - 1;
  Frame frame;
  if (Dwarf_Line* line = dwarf_getsrc_die(&unit_, address)) {
    int number = 0;
    dwarf_lineno(line, &number);
    frame = {.file = path(dwarf_linesrc(line, nullptr, nullptr)), .line = static_cast<unsigned>(number)};
  }
  const auto function = functions_.find(address);
  if (!function) return {{frame}, {}};

  std::vector<Dwarf_Die> chain{*function};
  add_inlined_calls(*function, address, chain);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&tree_, &files, nullptr);
  CallSite site;
  for (auto scope = chain.rbegin(); scope != chain.rend(); ++scope) {
    frame.function = function_name(*scope);
    site.frames.push_back(frame);
    // An inlined call says where its caller made it.
    frame = {.file = path(dwarf_filesrc(files, number_of(*scope, DW_AT_call_file), nullptr, nullptr)),
             .line = static_cast<unsigned>(number_of(*scope, DW_AT_call_line))};
  }
  if (const auto callee = callees_.find(return_address); callee != callees_.end()) {
    site.callee = symbol_of(callee->second);
  }
  site.symbol = symbol_of(*function);
  return site;
}

std::vector<Dwarf_Addr> DwarfUnit::tail_calls_in(const std::string& symbol) const {
  const auto found = tail_calls_.find(symbol);
  return found == tail_calls_.end() ? std::vector<Dwarf_Addr>{} : found->second;
}

}  // namespace zeleak
