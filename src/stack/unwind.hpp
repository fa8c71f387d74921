// Two ways to walk a stack: our own, which also says what it read, and libgcc's, which handles every frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "stack/frame_rule.hpp"

namespace zeleak::stack {

// The place where a function was called: its return address on the stack, with the caller's rbp saved just below.
struct CallFrame {
  const std::uintptr_t* return_slot;
};

struct Read {
  const std::uintptr_t* address;
  std::uintptr_t value;
};

struct Walk {
  std::vector<std::uintptr_t> frames;  // return addresses, innermost first
  std::vector<Read> reads;             // every word on which the frames depend, in order
};

using RuleCache = std::unordered_map<std::uintptr_t, FrameRule>;

// Returns false at a frame that it cannot handle. `depth` is at least 1.
bool walk_by_rules(CallFrame origin, std::size_t depth, RuleCache& rules, Walk& walk);

// `origin` must be in a frame that is on this thread's stack now. The address of an interrupted instruction is given
// plus one, so that it can be treated like a return address.
std::vector<std::uintptr_t> walk_by_libgcc(CallFrame origin, std::size_t depth);

// Sanitizers know nothing of return addresses and saved registers, and must not judge the reading of them.
__attribute__((no_sanitize("address", "thread"))) inline std::uintptr_t stack_word(const std::uintptr_t* address) {
  return *address;
}

}  // namespace zeleak::stack
