// How a call's arguments and result travel (System V x86-64 psABI, section 3.2.3).
//
// The tracer sees a call as one array of 64-bit words: the six argument registers, the caller's rbp, the return
// address, and then the arguments on the stack. The stubs in stubs.hpp lay it out so.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace zeleak::arch {

// An index into that array.
using Word = std::int8_t;
inline constexpr Word kNoWord = -1;
inline constexpr Word kRegisterWords = 6;
inline constexpr Word kReturnAddressWord = 7;
inline constexpr Word kFirstStackWord = 8;
inline constexpr Word kMaxStackWords = 32;

// Says where each argument of a function is, when asked in order. All are integers, pointers or structs of those.
class ArgumentLayout {
 public:
  constexpr Word place(Word words) {
    // A struct of more than two words goes on the stack, and so does any argument that the registers left cannot hold.
    const bool in_registers = words <= 2 && registers_ + words <= kRegisterWords;
    const Word first = in_registers ? registers_ : static_cast<Word>(kFirstStackWord + stack_words_);
    Word& used = in_registers ? registers_ : stack_words_;
    used = static_cast<Word>(used + words);
    return first;
  }
  [[nodiscard]] constexpr Word stack_words() const { return stack_words_; }

 private:
  Word registers_ = 0;
  Word stack_words_ = 0;
};

// Which argument is in this word, where each takes one.
constexpr std::size_t position_of(Word word) {
  return static_cast<std::size_t>(word < kFirstStackWord ? word : word - kFirstStackWord + kRegisterWords);
}

// Of a 32-bit argument or result, since the upper half of its register may hold anything.
constexpr std::uint32_t low_half(std::uint64_t word) { return static_cast<std::uint32_t>(word); }

// Whether the call with these words was made from inside the other, on the same stack, which grows downwards.
inline bool is_deeper(const std::uint64_t* words, const std::uint64_t* other) {
  return reinterpret_cast<std::uintptr_t>(words) < reinterpret_cast<std::uintptr_t>(other);
}

// With all six registers taken, a struct by value lands exactly where the stack arguments belong. Its size must be
// known to the compiler, so this searches for it between the two bounds.
template <Word kFewest, Word kMost>
[[gnu::noinline]] std::uint64_t call_with_stack(void* target, Word stack_words, const std::uint64_t* w) {
  using W = std::uint64_t;
  if constexpr (kFewest == kMost) {
    std::array<W, kMost> rest;
    std::memcpy(rest.data(), w + kFirstStackWord, sizeof rest);
    return reinterpret_cast<W (*)(W, W, W, W, W, W, decltype(rest))>(target)(w[0], w[1], w[2], w[3], w[4], w[5], rest);
  } else {
    constexpr Word kMiddle = kFewest + (kMost - kFewest) / 4;  // most functions have few
    return stack_words <= kMiddle ? call_with_stack<kFewest, kMiddle>(target, stack_words, w)
                                  : call_with_stack<kMiddle + 1, kMost>(target, stack_words, w);
  }
}

// Calls `target` with the arguments in `w`, and returns all of rax. A function ignores the registers that it has no
// arguments in.
[[gnu::always_inline]] inline std::uint64_t call(void* target, Word stack_words, const std::uint64_t* w) {
  using W = std::uint64_t;
  if (stack_words != 0) return call_with_stack<1, kMaxStackWords>(target, stack_words, w);
  return reinterpret_cast<W (*)(W, W, W, W, W, W)>(target)(w[0], w[1], w[2], w[3], w[4], w[5]);
}

}  // namespace zeleak::arch
