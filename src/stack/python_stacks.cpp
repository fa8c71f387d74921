#include "stack/python_stacks.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace zeleak::stack {

void PythonStacks::look_for_interpreter() {
  if (interpreter_) return;
  const std::uint64_t loads = linker::load_counts().loads;
  if (loads == loads_seen_) return;
  std::string trouble;
  unloads_.ask_linker();
  linker::for_each_object_loaded_since(std::exchange(loads_seen_, loads), [&](const linker::LoadedObject& object) {
    try {
      if (!interpreter_) interpreter_ = PythonInterpreter::in(linker::ElfSymbols(object.base, object.dynamic));
    } catch (const UnknownInterpreter& error) {
      trouble = error.what();
    }
  });
  if (!trouble.empty()) journal_.note(ledger::NoteType::note, trouble);
}

// A program that embeds Python may have closed it.
bool PythonStacks::still_has_interpreter() {
  if (interpreter_ && unloads_.saw_unload()) {
    interpreter_.reset();
    loads_seen_ = 0;
    look_for_interpreter();
  }
  return has_interpreter();
}

ledger::Ref PythonStacks::frame_for(const RunningFrame& frame) {
  const CodeIdentity now = interpreter_->identity_of(frame.code);
  const std::pair widths(now.function.width, now.file.width);
  Code& code = codes_[frame.code];
  if (code.first_line != now.first_line || code.widths != widths || code.function != now.function.bytes ||
      code.file != now.file.bytes || code.lines != now.lines) {
    code = {std::string(now.function.bytes),
            std::string(now.file.bytes),
            std::string(now.lines),
            now.first_line,
            widths,
            {}};
  }
  ledger::Ref& known = code.frames[frame.offset];
  if (known == 0) {
    known = journal_.text(fmt::format("{1}{0}{2}{0}{3}", '\0', std::max(interpreter_->line_of(frame), 0),
                                      utf8_of(now.function), utf8_of(now.file)));
  }
  return known;
}

ledger::Ref PythonStacks::capture() {
  constexpr std::size_t kMostCodes = 4096;
  if (!still_has_interpreter()) return 0;
  interpreter_->read_frames(depth_, running_);
  if (running_.empty()) return 0;
  if (!std::exchange(has_run_python_, true)) {
    is_main_ = syscall(SYS_gettid) == getpid();
    if (!is_main_) journal_.count_python_thread(1);
  }

  if (codes_.size() > kMostCodes) codes_.clear();
  frames_.clear();
  for (const RunningFrame& frame : running_) {
    frames_.push_back(frame_for(frame) | (frame.is_entry ? ledger::kIsEntryFrame : 0));
  }
  if (interpreter_->is_ending()) return 0;  // it may have freed the names meanwhile
  return journal_.text({reinterpret_cast<const char*>(frames_.data()), frames_.size() * sizeof(ledger::Ref)});
}

// The interpreter ends a daemon thread when that next wants the GIL. Such a one stays in the count.
void PythonStacks::end_thread() {
  if (has_run_python_ && !is_main_ && !(still_has_interpreter() && interpreter_->is_ending())) {
    journal_.count_python_thread(-1);
  }
}

}  // namespace zeleak::stack
