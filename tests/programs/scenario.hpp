// Many small programs in one executable: `PROGRAM NAME [ARGUMENT...]` runs the one of that name.
// A comment of the form "@word" marks a line that a test expects in a stack.
#pragma once

#include <cstddef>

#define SCENARIO(name)                                                     \
  [[gnu::noinline]] static void name();                                    \
  [[maybe_unused]] static const bool name##_is_known = enrol(#name, name); \
  static void name()

bool enrol(const char* name, void (*body)()) noexcept;

// Counted from 0, after the name. "" and 0 if there is none.
const char* argument(std::size_t index);
std::size_t number(std::size_t index);

// Tells the test that the program has got this far, and waits for a line in answer. False at the end of the input.
bool pause_at(const char* word);
