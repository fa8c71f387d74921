// The assembly through which calls enter the library, as text for an asm declaration at file scope.
#pragma once

#include <cstddef>

namespace zeleak::arch {

inline constexpr std::size_t kStubBytes = 16;

}  // namespace zeleak::arch

// Calls `handler` with the words of the call that has just come in, and with r11, and returns what that does. The
// argument registers are pushed under the return address, so that the whole call is one array of words
// (calling_convention.hpp). Seven pushes leave the stack aligned to 16.
// clang-format off
#define ZELEAK_CALL_WITH_WORDS(handler)             \
  "  .irp register, rbp, r9, r8, rcx, rdx, rsi, rdi\n" \
  "    pushq %\\register\n"                         \
  "    .cfi_adjust_cfa_offset 8\n"                  \
  "  .endr\n"                                       \
  "  movq %rsp, %rdi\n"                             \
  "  movl %r11d, %esi\n"                            \
  "  call " #handler "\n"                           \
  "  addq $56, %rsp\n"                              \
  "  .cfi_adjust_cfa_offset -56\n"                  \
  "  ret\n"

// Defines `name`, a function with nothing to forward to, as a call of `handler` with its words. `visibility` is hidden
// or globl.
#define ZELEAK_ENTRY(visibility, name, handler)     \
  ".pushsection .text\n"                            \
  ".globl " #name "\n"                              \
  "." #visibility " " #name "\n"                    \
  ".type " #name ", @function\n"                    \
  ".p2align 4\n"                                    \
  #name ":\n"                                       \
  "  .cfi_startproc\n"                              \
  "  endbr64\n"                                     \
  ZELEAK_CALL_WITH_WORDS(handler)                   \
  "  .cfi_endproc\n"                                \
  ".size " #name ", . - " #name "\n"                \
  ".popsection\n"

// ZELEAK_BEGIN_STUBS, a ZELEAK_STUB or ZELEAK_EXPORTED_STUB(name) for each of the first, and ZELEAK_END_STUBS(count)
// make the array `zeleak_stubs`. They need these symbols from the file that uses them:
//
//   void* zeleak_bypasses[count]                     where each stub jumps to; if that is null, it calls
//   uint64_t zeleak_dispatch(uint64_t* words, uint32_t number_of_stub)
//   thread_local uint32_t zeleak_expected_stub       if it is 1 more than a stub's number, that stub clears it, and
//   uint64_t zeleak_bindings[count]                  jumps to the address in the low 48 bits of its binding. No export does.
//
// A stub puts its number in r11, which carries no argument. r10 and rax are free too: no traced function is variadic.
#define ZELEAK_BEGIN_STUBS                          \
  ".pushsection .text\n"                            \
  ".set .Lnumber, 0\n"                              \
  ".macro zeleak_stub, way=zeleak_enter\n"                          \
  "  endbr64\n"                                     \
  "  movl $.Lnumber, %r11d\n"                       \
  "  jmp \\way\n"                                   \
  "  .p2align 4\n"                                  \
  "  .set .Lnumber, .Lnumber + 1\n"                 \
  ".endm\n"                                         \
  ".p2align 4\n"                                    \
  ".type zeleak_enter, @function\n"                 \
  "zeleak_enter:\n"                                 \
  "  .cfi_startproc\n"                              \
  "  movq zeleak_expected_stub@gottpoff(%rip), %rax\n" \
  "  leal 1(%r11), %r10d\n"                         \
  "  cmpl %r10d, %fs:(%rax)\n"                      \
  "  jne .Lunexpected\n"                                      \
  "  movl $0, %fs:(%rax)\n"                         \
  "  leaq zeleak_bindings(%rip), %rax\n"            \
  "  movabsq $0xffffffffffff, %r10\n"               \
  "  andq (%rax,%r11,8), %r10\n"                    \
  "  jz .Lunexpected\n"                                       \
  "  jmp *%r10\n"                                   \
  ".Lunexpected:\n"                                            \
  "  leaq zeleak_bypasses(%rip), %rax\n"            \
  "  movq (%rax,%r11,8), %rax\n"                    \
  "  testq %rax, %rax\n"                            \
  "  jz 1f\n"                                       \
  "  jmp *%rax\n"                                   \
  "1:\n"                                            \
  ZELEAK_CALL_WITH_WORDS(zeleak_dispatch)           \
  "  .cfi_endproc\n"                                \
  ".size zeleak_enter, . - zeleak_enter\n"          \
  ".p2align 4\n"                                    \
  ".globl zeleak_stubs\n"                           \
  ".hidden zeleak_stubs\n"                          \
  "zeleak_stubs:\n"                                 \
  "  .cfi_startproc\n"
#define ZELEAK_STUB "zeleak_stub\n"
#define ZELEAK_EXPORTED_STUB(name) ".globl " #name "; .type " #name ", @function; .size " #name ", 16\n" #name ": zeleak_stub .Lunexpected\n"
#define ZELEAK_END_STUBS(count) ZELEAK_END_STUBS_AT(count)
#define ZELEAK_END_STUBS_AT(count)                  \
  "  .rept " #count " - .Lnumber\n"                 \
  "    zeleak_stub\n"                               \
  "  .endr\n"                                       \
  "  .cfi_endproc\n"                                \
  ".popsection\n"

// Defines `name`, which stands in for dlsym or dlvsym. It needs
//
//   struct { void* jump_to; void* answer; } zeleak_lookup(handle, name, version, return_address, int versioned)
//
// which returns in rax and rdx. glibc resolves RTLD_NEXT and RTLD_DEFAULT from the return address, so a lookup that is
// not ours to answer reaches it by a jump, with the stack as the caller left it. Three pushes leave it aligned to 16.
#define ZELEAK_LOOKUP_HOOK(name, versioned)         \
  ".pushsection .text\n"                            \
  ".globl " #name "\n"                              \
  ".type " #name ", @function\n"                    \
  ".p2align 4\n"                                    \
  #name ":\n"                                       \
  "  .cfi_startproc\n"                              \
  "  endbr64\n"                                     \
  "  movq (%rsp), %rcx\n"                           \
  "  movl $" #versioned ", %r8d\n"                  \
  "  .irp register, rdi, rsi, rdx\n"                \
  "    pushq %\\register\n"                         \
  "    .cfi_adjust_cfa_offset 8\n"                  \
  "  .endr\n"                                       \
  "  call zeleak_lookup\n"                          \
  "  movq %rdx, %r11\n"                             \
  "  .irp register, rdx, rsi, rdi\n"                \
  "    popq %\\register\n"                          \
  "    .cfi_adjust_cfa_offset -8\n"                 \
  "  .endr\n"                                       \
  "  testq %rax, %rax\n"                            \
  "  jz 1f\n"                                       \
  "  jmp *%rax\n"                                   \
  "1:\n"                                            \
  "  movq %r11, %rax\n"                             \
  "  ret\n"                                         \
  "  .cfi_endproc\n"                                \
  ".size " #name ", . - " #name "\n"                \
  ".popsection\n"
// clang-format on
