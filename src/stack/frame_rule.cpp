#include "stack/frame_rule.hpp"

#include <dwarf.h>

#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "arch/x86_64/machine.hpp"

// libgcc's own search, which no header declares (libgcc/unwind-dw2-fde.h).
struct DwarfEhBases {
  void* text;
  void* data;
  void* function;
};
extern "C" const void* _Unwind_Find_FDE(void* pc, DwarfEhBases* bases);

namespace zeleak::stack {
namespace {

using arch::kFramePointer;
using arch::kReturnAddress;
using arch::kStackPointer;

struct Cursor {
  const std::uint8_t* at;
  const std::uint8_t* end;

  // The content of the CIE or FDE that starts at `entry`.
  static Cursor over(const void* entry) {
    Cursor cursor{static_cast<const std::uint8_t*>(entry), nullptr};
    const auto length = cursor.fixed<std::uint32_t>();
    cursor.end = cursor.at + length;
    return cursor;
  }

  template <class T>
  T fixed() {
    T value;
    std::memcpy(&value, at, sizeof value);
    at += sizeof value;
    return value;
  }

  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
      const std::uint64_t byte = *at++;
      value |= (byte & 0x7f) << shift;
      if ((byte & 0x80) != 0) continue;
      return is_signed && (byte & 0x40) != 0 ? value | UINT64_MAX << (shift + 7) : value;
    }
    return value;
  }
  std::uint64_t uleb() { return leb(false); }
  std::int64_t sleb() { return static_cast<std::int64_t>(leb(true)); }
  std::int64_t uleb_as_signed() { return static_cast<std::int64_t>(uleb()); }

  Cursor block() {
    const std::uint64_t length = uleb();
    at += length;
    return {at - length, at};
  }
};

// 0 for an encoding of no fixed size.
std::size_t pointer_size(std::uint8_t encoding) {
  if (encoding == DW_EH_PE_aligned) return 0;
  switch (encoding & 0x07) {
    case DW_EH_PE_udata4:
      return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
      return 8;
    default:
      return 0;
  }
}

struct Cie {
  std::uint64_t code_alignment;
  std::int64_t data_alignment;
  std::size_t address_size;
  Cursor instructions;
};

std::optional<Cie> parse_cie(Cursor cursor) {
  cursor.fixed<std::uint32_t>();
  const auto version = cursor.fixed<std::uint8_t>();
  const std::string_view augmentation = reinterpret_cast<const char*>(cursor.at);
  cursor.at += augmentation.size() + 1;
  if ((version != 1 && version != 3) || !augmentation.starts_with('z')) return std::nullopt;

  Cie cie{cursor.uleb(), cursor.sleb(), sizeof(void*), {}};
  if (cursor.uleb() != kReturnAddress) return std::nullopt;
  Cursor data = cursor.block();
  for (const char letter : augmentation.substr(1)) {
    if (letter != 'R' && letter != 'P' && letter != 'L') return std::nullopt;  // 'S' marks a signal frame
    const std::size_t size = pointer_size(data.fixed<std::uint8_t>());
    if (letter != 'L' && size == 0) return std::nullopt;
    if (letter == 'R') cie.address_size = size;
    if (letter == 'P') data.at += size;
  }
  cie.instructions = cursor;
  return cie;
}

// Runs call-frame instructions up to an address, keeping only what a FrameRule holds.
class Interpreter {
 public:
  Interpreter(const Cie& cie, std::uintptr_t function, std::uintptr_t return_address)
      : cie_(cie), location_(function), target_(return_address) {}

  bool run(Cursor code) {
    while (code.at < code.end && location_ < target_) {
      if (!step(code)) return false;
    }
    return true;
  }

  [[nodiscard]] FrameRule rule() const {
    if (row_.return_address == Return::undefined) return {.cfa = Cfa::outermost};
    const bool usual = row_.return_address == Return::below_cfa && row_.rule.caller_fp != CallerFp::unsupported;
    return usual && !row_.sp_has_rule ? row_.rule : FrameRule{};
  }

 private:
  enum class Return : std::uint8_t { elsewhere, below_cfa, undefined };
  struct Row {
    FrameRule rule;
    Return return_address = Return::elsewhere;
    bool sp_has_rule = false;
  };

  void place(std::uint64_t reg, CallerFp where, std::int64_t offset = 0) {
    if (reg == kFramePointer) {
      row_.rule.caller_fp = where;
      row_.rule.fp_offset = offset;
    } else if (reg == kStackPointer) {
      row_.sp_has_rule = where != CallerFp::unchanged;
    } else if (reg == kReturnAddress) {
      const bool below_cfa = where == CallerFp::at_cfa_plus_offset && offset == -std::int64_t{sizeof(void*)};
      row_.return_address = below_cfa ? Return::below_cfa : Return::elsewhere;
    }
  }

  void base_cfa_on(std::uint64_t reg) {
    row_.rule.cfa = reg == kFramePointer ? Cfa::fp_plus_offset : Cfa::unsupported;
    if (reg == kStackPointer) row_.rule.cfa = Cfa::sp_plus_offset;
  }

  // The offset, if the expression starts with "rbp + offset".
  static std::optional<std::int64_t> rbp_plus(Cursor& expression) {
    if (expression.at == expression.end || *expression.at++ != DW_OP_breg0 + kFramePointer) return std::nullopt;
    return expression.sleb();
  }

  bool step_cfa(std::uint8_t operation, Cursor& code) {
    switch (operation) {
      case DW_CFA_def_cfa:
        base_cfa_on(code.uleb());
        [[fallthrough]];
      case DW_CFA_def_cfa_offset:
        row_.rule.cfa_offset = code.uleb_as_signed();
        return true;
      case DW_CFA_def_cfa_sf:
        base_cfa_on(code.uleb());
        [[fallthrough]];
      case DW_CFA_def_cfa_offset_sf:
        row_.rule.cfa_offset = code.sleb() * cie_.data_alignment;
        return true;
      case DW_CFA_def_cfa_register:
        base_cfa_on(code.uleb());
        return row_.rule.cfa == Cfa::unsupported || !offset_is_expressions_;
      case DW_CFA_def_cfa_expression: {
        Cursor expression = code.block();
        const auto offset = rbp_plus(expression);
        const bool loads = offset && expression.at + 1 == expression.end && *expression.at == DW_OP_deref;
        row_.rule.cfa = loads ? Cfa::at_fp_plus_offset : Cfa::unsupported;
        row_.rule.cfa_offset = offset.value_or(0);
        offset_is_expressions_ = true;
        return true;
      }
      default:
        return step_register(operation, code);
    }
  }

  bool step_register(std::uint8_t operation, Cursor& code) {
    const std::uint64_t reg = code.uleb();
    switch (operation) {
      case DW_CFA_offset_extended:
        place(reg, CallerFp::at_cfa_plus_offset, code.uleb_as_signed() * cie_.data_alignment);
        return true;
      case DW_CFA_offset_extended_sf:
        place(reg, CallerFp::at_cfa_plus_offset, code.sleb() * cie_.data_alignment);
        return true;
      case DW_CFA_restore_extended:
      case DW_CFA_same_value:
        place(reg, CallerFp::unchanged);
        return true;
      case DW_CFA_undefined:
        place(reg, CallerFp::unsupported);
        if (reg == kReturnAddress) row_.return_address = Return::undefined;
        return true;
      case DW_CFA_register:
        code.uleb();
        place(reg, CallerFp::unsupported);
        return true;
      case DW_CFA_expression: {
        Cursor expression = code.block();
        const auto offset = rbp_plus(expression);
        const bool plain = offset && expression.at == expression.end;
        place(reg, plain ? CallerFp::at_fp_plus_offset : CallerFp::unsupported, offset.value_or(0));
        return true;
      }
      default:
        return false;
    }
  }

  bool step(Cursor& code) {
    const auto byte = code.fixed<std::uint8_t>();
    const std::uint64_t operand = byte & 0x3fU;
    switch ((byte & 0xc0) != 0 ? byte & 0xc0 : byte) {
      case DW_CFA_nop:
        return true;
      case DW_CFA_advance_loc:
        return advance(operand);
      case DW_CFA_advance_loc1:
        return advance(code.fixed<std::uint8_t>());
      case DW_CFA_advance_loc2:
        return advance(code.fixed<std::uint16_t>());
      case DW_CFA_advance_loc4:
        return advance(code.fixed<std::uint32_t>());
      case DW_CFA_offset:
        place(operand, CallerFp::at_cfa_plus_offset, code.uleb_as_signed() * cie_.data_alignment);
        return true;
      case DW_CFA_restore:
        place(operand, CallerFp::unchanged);
        return true;
      case DW_CFA_remember_state:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = row_;
        return true;
      case DW_CFA_restore_state:
        if (depth_ == 0) return false;
        row_ = remembered_[--depth_];
        return true;
      case DW_CFA_GNU_args_size:
        code.uleb();
        return true;
      default:
        return step_cfa(byte, code);
    }
  }

  bool advance(std::uint64_t units) {
    location_ += units * cie_.code_alignment;
    return true;
  }

  const Cie& cie_;
  std::uintptr_t location_;
  std::uintptr_t target_;
  Row row_;
  bool offset_is_expressions_ = false;  // then a bare change of register has no offset to go with it
  std::array<Row, 4> remembered_;
  std::size_t depth_ = 0;
};

}  // namespace

FrameRule frame_rule_at(std::uintptr_t return_address) {
  DwarfEhBases bases{};
  // One before: a call that never returns may be the last instruction of its function.
  const void* entry = _Unwind_Find_FDE(reinterpret_cast<void*>(return_address - 1), &bases);
  if (entry == nullptr) return {.cfa = Cfa::outermost};

  Cursor fde = Cursor::over(entry);
  const std::uint8_t* cie_pointer = fde.at;
  const auto cie = parse_cie(Cursor::over(cie_pointer - fde.fixed<std::uint32_t>()));
  if (!cie) return {};
  fde.at += 2 * cie->address_size;
  fde.block();

  Interpreter interpreter(*cie, reinterpret_cast<std::uintptr_t>(bases.function), return_address);
  return interpreter.run(cie->instructions) && interpreter.run(fde) ? interpreter.rule() : FrameRule{};
}

}  // namespace zeleak::stack
