// The Python stacks of one thread, as references into the ledger.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ledger/write/journal.hpp"
#include "linker/loaded_objects.hpp"
#include "stack/interpreter.hpp"

namespace zeleak::stack {

class PythonStacks {
 public:
  PythonStacks(std::size_t depth, ledger::Journal& journal) : depth_(depth), journal_(journal) {}

  // Call it for each native stack that is new: the first that passes through an interpreter is one.
  void look_for_interpreter();
  [[nodiscard]] bool has_interpreter() const { return interpreter_.has_value(); }

  // 0 if this thread is running no Python.
  ledger::Ref capture();

  // The thread is ending, in the process that this was made for.
  void end_thread();

 private:
  // A code object can die, and another take its address, so each use is held against a copy of what its frames rest on.
  struct Code {
    std::string function;
    std::string file;
    std::string lines;
    int first_line = 0;
    std::pair<unsigned, unsigned> widths;
    std::unordered_map<int, ledger::Ref> frames;  // by offset
  };

  bool still_has_interpreter();
  ledger::Ref frame_for(const RunningFrame& frame);

  std::size_t depth_;
  ledger::Journal& journal_;
  std::optional<PythonInterpreter> interpreter_;
  std::uint64_t loads_seen_ = 0;
  linker::UnloadWatch unloads_;
  bool has_run_python_ = false;
  bool is_main_ = false;
  std::unordered_map<const char*, Code> codes_;
  std::vector<RunningFrame> running_;
  std::vector<ledger::Ref> frames_;
};

}  // namespace zeleak::stack
