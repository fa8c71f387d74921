// Reads the frames of CPython, with no GIL, no headers and no change to a reference count.
//
// A thread's own frames cannot change while it is in a native call, and they keep their code objects alive. Only when
// the interpreter ends does another thread free a daemon thread's state; the frames that it pointed to are never freed.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "linker/elf_symbols.hpp"

namespace zeleak::stack {

struct RunningFrame {
  const char* code;
  int offset;     // in bytes, of the instruction
  bool is_entry;  // the outermost of those that one call of the interpreter's loop is running
};

// What tells one code object from another that has had its address. It points into the object.
struct CodeIdentity {
  struct Text {
    std::string_view bytes;
    unsigned width;  // of a character
  };
  Text function;
  Text file;
  std::string_view lines;
  int first_line;
};

std::string utf8_of(const CodeIdentity::Text& text);

class PythonInterpreter {
 public:
  // None if the object is no Python. Throws UnknownInterpreter if it is one whose frames cannot be read.
  static std::optional<PythonInterpreter> in(const linker::ElfSymbols& symbols);

  [[nodiscard]] bool is_ending() const { return is_finalizing_() != 0; }

  // This thread's, innermost first. None once the interpreter is ending.
  void read_frames(std::size_t most, std::vector<RunningFrame>& frames) const;

  [[nodiscard]] CodeIdentity identity_of(const char* code) const;
  [[nodiscard]] int line_of(const RunningFrame& frame) const { return line_at_(frame.code, frame.offset); }

  struct Layout;

 private:
  [[nodiscard]] CodeIdentity::Text text_of(const char* string) const;

  const Layout* layout_ = nullptr;
  const char* (*thread_state_)() = nullptr;
  int (*is_finalizing_)() = nullptr;
  int (*line_at_)(const char* code, int offset) = nullptr;
};

struct UnknownInterpreter : std::runtime_error {
  explicit UnknownInterpreter(const std::string& which)
      : std::runtime_error("stacks have no Python frames: zeleak reads CPython 3.9 to 3.15 with the GIL, and this is " +
                           which) {}
};

}  // namespace zeleak::stack
