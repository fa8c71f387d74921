#include "analysis/debug_info.hpp"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <unordered_map>

#include "analysis/dwarf_unit.hpp"
#include "analysis/names.hpp"

namespace zeleak {
namespace {

constexpr std::string_view kSystemDebugDir = "/usr/lib/debug";

std::string debug_file_of(std::string_view directory, std::string_view build_id) {
  std::string path = fmt::format("{}/.build-id/", directory);
  for (std::size_t i = 0; i < build_id.size(); ++i) {
    path += fmt::format("{:02x}{}", static_cast<std::uint8_t>(build_id[i]), i == 0 ? "/" : "");
  }
  return path + ".debug";
}

}  // namespace

// The module is reported at address 0, so its addresses are the ledger's offsets.
class DebugInfo::Index {
 public:
  Index(const ledger::ModuleFile& file, const std::string& debug_dir)
      : search_path_(fmt::format(":.debug:{}:{}", kSystemDebugDir, debug_dir)) {
    for (const std::string& path :
         {file.path, debug_file_of(debug_dir, file.build_id), debug_file_of(kSystemDebugDir, file.build_id)}) {
      if (open(path, file.build_id)) break;
    }
    if (module_ == nullptr) return;
    // Not through .debug_aranges, which Clang and icpx leave out.
    Dwarf* dwarf = dwfl_module_getdwarf(module_, &bias_);
    Dwarf_Die die;
    for (Dwarf_CU* unit = nullptr;
         dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
      unit_ranges_.add(die);
    }
    index_symbols();
  }

  [[nodiscard]] bool is_another_build() const { return module_ == nullptr && saw_another_build_; }

  CallSite call_returning_to(std::uint64_t return_address) {
    DwarfUnit* unit = unit_at(return_address - 1);
    CallSite site = unit != nullptr ? unit->call_returning_to(return_address - bias_) : CallSite{Stack(1)};
    // Only a symbol that holds the address: in a stripped library, the nearest one before it is some other function.
    const auto after = symbols_.upper_bound(return_address - 1);
    if (site.symbol.empty() && after != symbols_.begin() && return_address <= std::prev(after)->second.end) {
      site.symbol = std::prev(after)->second.name;
      site.frames.back().function = demangled(site.symbol);
    }
    return site;
  }

  std::vector<std::uint64_t> tail_calls_in(const std::string& symbol, std::uint64_t caller) {
    const auto global = global_addresses_.find(symbol);
    std::vector<std::uint64_t> addresses;
    for (const DwarfUnit* unit :
         {unit_at(caller - 1), global == global_addresses_.end() ? nullptr : unit_at(global->second)}) {
      if (unit == nullptr || !addresses.empty()) continue;
      for (const Dwarf_Addr address : unit->tail_calls_in(symbol)) addresses.push_back(address + bias_);
    }
    return addresses;
  }

 private:
  struct Symbol {
    std::uint64_t end;
    const char* name;
  };

  bool open(const std::string& path, std::string_view build_id) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return false;
    session_.reset(dwfl_begin(&callbacks_));
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    if (module_ == nullptr) return false;
    const unsigned char* bits = nullptr;
    GElf_Addr where = 0;
    const auto size = static_cast<std::size_t>(std::max(dwfl_module_build_id(module_, &bits, &where), 0));
    if (std::string_view(reinterpret_cast<const char*>(bits), size) == build_id) return true;
    saw_another_build_ = true;  // its lines would be wrong
    module_ = nullptr;
    return false;
  }

  // libdw's own search by address reads the whole table every time.
  void index_symbols() {
    for (int i = 0, count = dwfl_module_getsymtab(module_); i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* name = dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0) continue;
      symbols_[address] = {address + symbol.st_size, name};  // global names come last, and so win
      if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL || !global_addresses_.contains(name)) {
        global_addresses_[name] = address;
      }
    }
  }

  DwarfUnit* unit_at(std::uint64_t address) {
    const auto die = unit_ranges_.find(address - bias_);
    return die ? &units_.try_emplace(die->addr, *die).first->second : nullptr;
  }

  std::string search_path_;
  char* search_path_pointer_ = search_path_.data();
  Dwfl_Callbacks callbacks_{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo, dwfl_offline_section_address,
                            &search_path_pointer_};
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  bool saw_another_build_ = false;
  Dwarf_Addr bias_ = 0;
  DieRanges unit_ranges_;
  std::map<const void*, DwarfUnit> units_;
  std::map<std::uint64_t, Symbol> symbols_;
  std::unordered_map<std::string_view, std::uint64_t> global_addresses_;
};

DebugInfo::DebugInfo(const ledger::ModuleFile& file, const std::string& debug_dir)
    : index_(std::make_unique<Index>(file, debug_dir)) {}
DebugInfo::~DebugInfo() = default;

bool DebugInfo::is_another_build() const { return index_->is_another_build(); }

CallSite DebugInfo::call_returning_to(std::uint64_t return_address) {
  return index_->call_returning_to(return_address);
}

std::vector<std::uint64_t> DebugInfo::tail_calls_in(const std::string& symbol, std::uint64_t caller) {
  return index_->tail_calls_in(symbol, caller);
}

}  // namespace zeleak
