#include "symbols/debug_info.hpp"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <new>
#include <unordered_map>

#include "os/descriptor.hpp"
#include "symbols/dwarf_unit.hpp"
#include "symbols/names.hpp"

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

// libdw asks these servers for whatever it cannot find, and has no switch but the variable. A traced program still
// gets the variable, so it is put back.
class HiddenDebugServers {
 public:
  HiddenDebugServers() {
    if (const char* urls = std::getenv(kVariable)) urls_ = urls;
    unsetenv(kVariable);
  }
  HiddenDebugServers(const HiddenDebugServers&) = delete;
  HiddenDebugServers& operator=(const HiddenDebugServers&) = delete;
  ~HiddenDebugServers() {
    if (urls_) setenv(kVariable, urls_->c_str(), 1);
  }

 private:
  static constexpr const char* kVariable = "DEBUGINFOD_URLS";
  std::optional<std::string> urls_;
};

enum class DebugSections : std::uint8_t { none, present, zstd };

DebugSections debug_sections_in(const char* path) {
  constexpr GElf_Word kZstd = 2;  // ELFCOMPRESS_ZSTD, which elf.h has from glibc 2.37 on
  const os::Descriptor file(path == nullptr ? -1 : open(path, O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ, nullptr), elf_end);
  std::size_t names = 0;
  if (!elf || elf_getshdrstrndx(elf.get(), &names) != 0) return DebugSections::none;
  DebugSections found = DebugSections::none;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    const char* name =
        gelf_getshdr(section, &header) == nullptr ? nullptr : elf_strptr(elf.get(), names, header.sh_name);
    if (name == nullptr || header.sh_type == SHT_NOBITS || std::string_view(name) != ".debug_info") continue;
    GElf_Chdr compression{};
    const bool is_zstd = gelf_getchdr(section, &compression) != nullptr && compression.ch_type == kZstd;
    found = is_zstd ? DebugSections::zstd : DebugSections::present;
  }
  return found;
}

// libdw's frames have unwind tables, and hold no lock when they call this.
__attribute__((noreturn)) void throw_out_of_memory() { throw std::bad_alloc(); }

}  // namespace

// The module is reported at address 0, so its addresses are the ledger's offsets.
class DebugInfo::Index {
 public:
  Index(const ledger::ModuleFile& file, const DebugSearch& search)
      : search_path_(fmt::format(":.debug:{}:{}", kSystemDebugDir, search.directory)) {
    std::optional<HiddenDebugServers> offline;
    if (!search.debuginfod) offline.emplace();
    errno = 0;
    const std::string obstacle = open(file.path, file.build_id);
    for (const std::string_view directory : {std::string_view(search.directory), kSystemDebugDir}) {
      if (module_ == nullptr) open(debug_file_of(directory, file.build_id), file.build_id);
    }
    if (module_ == nullptr) {
      // The kernel's own code has a name, but no file.
      if (file.path.starts_with('/')) trouble_ = obstacle + ", so its frames have no names";
      return;
    }
    index_units();
    index_symbols();
  }

  [[nodiscard]] const std::string& trouble() const { return trouble_; }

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

  // libdw and libelf say little of why they failed, but leave errno as malloc or mmap set it.
  static std::string last_error() {
    if (errno == ENOMEM) throw_out_of_memory();
    return dwfl_errmsg(-1);
  }

  // Returns what stood in the way.
  std::string open(const std::string& path, std::string_view build_id) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) {
      const bool is_gone = !error || error == std::errc::no_such_file_or_directory;
      return is_gone ? "has been deleted since it was traced, or is on another machine"
                     : fmt::format("cannot be read ({})", error.message());
    }
    session_.reset(dwfl_begin(&callbacks_));
    if (!session_) throw_out_of_memory();
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    if (module_ == nullptr) return fmt::format("cannot be read ({})", last_error());
    dwfl_report_end(session_.get(), nullptr, nullptr);
    const unsigned char* bits = nullptr;
    GElf_Addr where = 0;
    const auto size = static_cast<std::size_t>(std::max(dwfl_module_build_id(module_, &bits, &where), 0));
    if (std::string_view(reinterpret_cast<const char*>(bits), size) == build_id) return "";
    module_ = nullptr;  // its lines would be wrong
    return "has changed since it was traced";
  }

  // Not through .debug_aranges, which Clang and icpx leave out.
  void index_units() {
    Dwarf* dwarf = dwfl_module_getdwarf(module_, &bias_);
    if (dwarf != nullptr) dwarf_new_oom_handler(dwarf, throw_out_of_memory);
    bool any = false;
    Dwarf_Die die;
    for (Dwarf_CU* unit = nullptr;
         dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0; any = true) {
      unit_ranges_.add(die);
    }
    if (any) return;

    const std::string error = last_error();
    const char* main_file = nullptr;
    const char* debug_file = nullptr;
    dwfl_module_info(module_, nullptr, nullptr, nullptr, nullptr, nullptr, &main_file, &debug_file);
    const DebugSections sections = debug_sections_in(debug_file != nullptr ? debug_file : main_file);
    if (sections == DebugSections::zstd) {
      trouble_ = fmt::format(
          "has debug sections compressed with zstd, which this libdw ({}) cannot read, so its frames have no lines; "
          "use -gz=zlib, objcopy --decompress-debug-sections, or zeleak's tarball",
          dwfl_version(session_.get()));
    } else if (sections == DebugSections::present) {
      trouble_ = fmt::format("has debug info that cannot be read ({}), so its frames have no lines", error);
    }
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
  std::string trouble_;
  Dwarf_Addr bias_ = 0;
  DieRanges unit_ranges_;
  std::map<const void*, DwarfUnit> units_;
  std::map<std::uint64_t, Symbol> symbols_;
  std::unordered_map<std::string_view, std::uint64_t> global_addresses_;
};

DebugInfo::DebugInfo(const ledger::ModuleFile& file, const DebugSearch& search)
    : index_(std::make_unique<Index>(file, search)) {}
DebugInfo::~DebugInfo() = default;

const std::string& DebugInfo::trouble() const { return index_->trouble(); }

CallSite DebugInfo::call_returning_to(std::uint64_t return_address) {
  errno = 0;
  CallSite site = index_->call_returning_to(return_address);
  if (site.frames.front().file.empty() && errno == ENOMEM) throw_out_of_memory();
  return site;
}

std::vector<std::uint64_t> DebugInfo::tail_calls_in(const std::string& symbol, std::uint64_t caller) {
  return index_->tail_calls_in(symbol, caller);
}

}  // namespace zeleak
