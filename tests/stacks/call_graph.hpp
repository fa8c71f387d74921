// Chains of calls through frames of every shape that compilers and the kernel make.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "checker.hpp"

enum class Shape : std::uint8_t {
  small,
  large,
  recursive,
  data_in_rbp,
  frame_pointer,
  tail_call,
  with_alloca,
  realigned,
  realigned_with_alloca,
  fiber,
  signal_on_alternate_stack,
};

struct Step {
  Shape shape;
  std::size_t size;  // 0 to 3: how much the frame takes, or how often it recurs
};

// Makes a frame for each step, and checks the stack in the innermost.
void descend(std::span<const Step> steps, Checker& checker);
