#include "linker/elf_symbols.hpp"

#include <algorithm>

#include "arch/x86_64/machine.hpp"

namespace zeleak::linker {
namespace {

// The words that start a DT_GNU_HASH table. The bloom filter, the buckets and the chains follow.
enum GnuHashWord : std::uint8_t { bucket_count, first_symbol, bloom_words, bloom_shift, header_words };

ZELEAK_BEFORE_LIBC const std::uint32_t* gnu_buckets(const std::uint32_t* table) {
  return table + header_words + table[bloom_words] * (sizeof(ElfW(Addr)) / sizeof *table);
}

ZELEAK_BEFORE_LIBC bool ends_chain(const std::uint32_t* table, std::uint32_t symbol) {
  return (gnu_buckets(table)[table[bucket_count] + symbol - table[first_symbol]] & 1) != 0;
}

}  // namespace

ElfSymbols::ElfSymbols(std::uintptr_t base, const ElfW(Dyn) * dynamic)
    : base_(base),
      dynamic_(dynamic),
      symbols_(reinterpret_cast<const ElfW(Sym) *>(address(DT_SYMTAB))),
      strings_(reinterpret_cast<const char*>(address(DT_STRTAB))),
      versions_(reinterpret_cast<const ElfW(Half) *>(address(DT_VERSYM))),
      gnu_hash_(reinterpret_cast<const std::uint32_t*>(address(DT_GNU_HASH))),
      sysv_hash_(reinterpret_cast<const std::uint32_t*>(address(DT_HASH))) {}

std::uintptr_t ElfSymbols::number(ElfW(Sxword) tag) const {
  for (const ElfW(Dyn)* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

std::uintptr_t ElfSymbols::address(ElfW(Sxword) tag) const {
  // glibc relocates these entries in place, except where the section is read-only, as in the vDSO.
  const std::uintptr_t value = number(tag);
  return value != 0 && value < base_ ? value + base_ : value;
}

bool ElfSymbols::defines(std::uint32_t index, const char* name) const {
  constexpr ElfW(Half) kHiddenVersion = 0x8000;
  const ElfW(Sym)& symbol = symbols_[index];
  if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) return false;
  if (versions_ != nullptr && (versions_[index] & kHiddenVersion) != 0) return false;
  for (const char* own = strings_ + symbol.st_name; *own == *name; ++own, ++name) {
    if (*name == '\0') return true;
  }
  return false;
}

void* ElfSymbols::find(const char* name) const {
  if (gnu_hash_ != nullptr && gnu_hash_[bucket_count] != 0) {
    std::uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + static_cast<unsigned char>(*letter);
    for (std::uint32_t index = gnu_buckets(gnu_hash_)[hash % gnu_hash_[bucket_count]]; index != 0; ++index) {
      if (defines(index, name)) return reinterpret_cast<void*>(base_ + symbols_[index].st_value);
      if (ends_chain(gnu_hash_, index)) break;
    }
  } else if (sysv_hash_ != nullptr) {
    // Objects with only the old table are rare and old, so a scan will do. Its second word counts the symbols.
    for (std::uint32_t index = 0; index < sysv_hash_[1]; ++index) {
      if (defines(index, name)) return reinterpret_cast<void*>(base_ + symbols_[index].st_value);
    }
  }
  return nullptr;
}

std::uint32_t ElfSymbols::symbol_count() const {
  if (sysv_hash_ != nullptr) return sysv_hash_[1];
  if (gnu_hash_ == nullptr || gnu_hash_[bucket_count] == 0) return 0;
  std::uint32_t last = std::ranges::max(std::span(gnu_buckets(gnu_hash_), gnu_hash_[bucket_count]));
  if (last == 0) return 0;
  while (!ends_chain(gnu_hash_, last)) ++last;
  return last + 1;
}

std::vector<std::string_view> ElfSymbols::strings_tagged(ElfW(Sxword) tag) const {
  std::vector<std::string_view> found;
  for (const ElfW(Dyn)* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) found.emplace_back(strings_ + entry->d_un.d_val);
  }
  return found;
}

std::vector<std::string_view> ElfSymbols::defined_functions() const {
  std::vector<std::string_view> names;
  for (std::uint32_t index = 0, count = symbol_count(); index < count; ++index) {
    const char* name = strings_ + symbols_[index].st_name;
    if (defines(index, name)) names.emplace_back(name);
  }
  return names;
}

std::vector<ElfSymbols::Import> ElfSymbols::imports() const {
  std::vector<Import> found;
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    const auto* first = reinterpret_cast<const ElfW(Rela)*>(address(table));
    for (const ElfW(Rela) & relocation : std::span(first, first == nullptr ? 0 : number(size) / sizeof *first)) {
      if (!arch::is_import_relocation(ELF64_R_TYPE(relocation.r_info))) continue;
      found.push_back({strings_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name,
                       *reinterpret_cast<const std::uintptr_t*>(base_ + relocation.r_offset)});
    }
  }
  return found;
}

void* next_libc_function(const char* name) {
  void* earlier = nullptr;
  bool past_this_library = false;
  for (const link_map* object = _r_debug.r_map; object != nullptr; object = object->l_next) {
    if (object->l_ld == _DYNAMIC) {
      past_this_library = true;
    } else if (void* function = ElfSymbols(object->l_addr, object->l_ld).find(name)) {
      if (past_this_library) return function;
      earlier = function;  // libc's own, if this library was opened after start-up
    }
  }
  return earlier;
}

}  // namespace zeleak::linker
