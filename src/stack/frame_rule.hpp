// How to get from one frame to its caller, from the call-frame information in .eh_frame (DWARF 5, section 6.4).
#pragma once

#include <cstdint>

namespace zeleak::stack {

// Only the forms that compilers emit for x86-64. The canonical frame address (CFA) is the caller's stack pointer, and
// the return address lies just below it.
enum class Cfa : std::uint8_t {
  unsupported,  // signal frames and hand-written code, which are left to libgcc
  outermost,
  sp_plus_offset,
  fp_plus_offset,     // frame pointers, alloca
  at_fp_plus_offset,  // GCC's realigned frames
};
enum class CallerFp : std::uint8_t { unsupported, unchanged, at_cfa_plus_offset, at_fp_plus_offset };

struct FrameRule {
  Cfa cfa = Cfa::unsupported;
  CallerFp caller_fp = CallerFp::unchanged;
  std::int64_t cfa_offset = 0;
  std::int64_t fp_offset = 0;
};

FrameRule frame_rule_at(std::uintptr_t return_address);

}  // namespace zeleak::stack
