// Numbers and instructions that are this processor's own.
#pragma once

#include <elf.h>

#include <cstdint>

namespace zeleak::arch {

inline constexpr const char* kDynamicLinker = "/lib64/ld-linux-x86-64.so.2";

// Linux gives a process no address above this many bits unless it asks for one.
inline constexpr int kAddressBits = 48;

// DWARF's numbers for the registers (System V psABI, figure 3.36).
inline constexpr std::uint64_t kFramePointer = 6;
inline constexpr std::uint64_t kStackPointer = 7;
inline constexpr std::uint64_t kReturnAddress = 16;

// Whether a relocation of this type fills the slot through which an object calls another's function.
constexpr bool is_import_relocation(std::uint64_t type) {
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

// In each turn of a loop that waits for another thread.
inline void pause() { __builtin_ia32_pause(); }

}  // namespace zeleak::arch
