// Holds the stack cache against libgcc's unwinder, at whatever place it is called from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "stack/stack_cache.hpp"

// Belongs to one thread.
class Checker {
 public:
  explicit Checker(std::size_t depth = 64);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  [[gnu::noinline]] void check();

  std::size_t checked = 0;
  std::size_t recognised = 0;  // by the fast path
  std::size_t wrong = 0;
  std::size_t deepest = 0;
  zeleak::stack::StackCache cache;

 private:
  std::vector<std::vector<std::uintptr_t>> stacks_;  // by id
};
