// The state of one thread of the program, from its first traced call until it ends.
#pragma once

#include "linker/definitions.hpp"
#include "preload/process/process.hpp"
#include "stack/thread_stacks.hpp"
#include "tracking/core/busy.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::preload {

class Thread : public tracking::ThreadState {
 public:
  // Null before its first call. In a forked child it is the parent's, until the child starts its own.
  static Thread* own() noexcept { return own_; }
  // Makes this thread's state anew. The tracer must have a ledger. Null, and a gap, if there is no memory for it.
  static Thread* start(Process& process) noexcept;

  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  [[nodiscard]] bool is_of_this_process() const { return &process_ == Process::running(); }
  // If not, it may still be; current_thread() tells.
  [[nodiscard]] bool is_surely_of_this_process() const { return is_of_this_process() && Process::sees_every_fork(); }
  // Not if it logs or numbers its calls, nor in a signal handler that has interrupted the tracer.
  [[nodiscard]] bool may_take_fast_path() const {
    return takes_fast_path_ && is_of_this_process() && !tracking::Busy::now();
  }

  [[nodiscard]] Process& process() const { return process_; }
  [[nodiscard]] linker::DefinitionCache& definitions() { return definitions_; }

 private:
  explicit Thread(Process& process);
  ~Thread() = default;
  static void end(void* thread);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Thread* own_ = nullptr;

  Process& process_;
  bool takes_fast_path_;
  stack::ThreadStacks stacks_;
  linker::DefinitionCache definitions_;
};

}  // namespace zeleak::preload
