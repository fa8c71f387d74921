// A call stack with names. All text in it is valid UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "symbols/shared_text.hpp"

namespace zeleak {

enum class Language : std::uint8_t { native, python, kernel };

// Of a frame in a stack that has Python's.
enum class PartOf : std::uint8_t { program, package, python };

struct Frame {
  SharedText function;  // demangled, in full; empty if unknown, as are the file and the module
  SharedText file;
  unsigned line = 0;
  SharedText module;
  std::uint64_t offset = 0;  // inside the call instruction, as addr2line wants it
  Language language = Language::native;
  PartOf part_of = PartOf::program;
  bool in_allocator = false;  // so the blame goes further out
  SharedText source;          // the text of its line, if that is known
};
static_assert(sizeof(Frame) == 32, "a report may have millions");
using Stack = std::vector<Frame>;  // innermost first

// A call instruction.
struct CallSite {
  Stack frames;        // innermost first; the last is the function that is not inlined. No module is set.
  std::string symbol;  // of that function
  std::string callee;  // the symbol that it calls, where DWARF says
};

}  // namespace zeleak
