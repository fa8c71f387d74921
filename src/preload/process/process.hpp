// The tracer of this process: its options, its streams and its ledger. It starts at the first Level Zero call and is
// never destroyed, since calls come after every destructor.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "options/settings.hpp"
#include "os/descriptor.hpp"
#include "os/locks.hpp"
#include "preload/process/log.hpp"
#include "stack/module_list.hpp"
#include "tracking/process_state.hpp"

namespace zeleak::preload {

inline constinit tracking::Inherited inherited;

class Process {
 public:
  // Null until the first call, and again in a forked child.
  static Process* running() noexcept { return page_.process.load(std::memory_order_acquire); }
  // As `running`, but right even after a fork that ran no handlers, on a kernel that does not clear our page.
  static Process* of_this_process() noexcept;
  // If not, `running` is only to be trusted after `of_this_process`, which then costs a system call.
  static bool sees_every_fork() noexcept { return kernel_clears_page_.load(std::memory_order_relaxed); }
  // Ends the process with status 125 if an option is bad, or `check` throws OptionError. Null if there is not even the
  // memory to start.
  static Process* start(void (*check)(const Process&)) noexcept;
  static bool failed_to_start() noexcept { return page_.failed; }
  static void leave_to_parent() noexcept;
  // A call went unseen because its thread was inside the tracer, which may be just starting. Takes no lock.
  static void note_missed_call() noexcept;

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Environment& environment() const { return facts_.environment; }
  [[nodiscard]] pid_t pid() const { return facts_.pid; }
  [[nodiscard]] const Log& log() const { return *log_; }
  [[nodiscard]] stack::ModuleList& modules() { return modules_; }
  unsigned count_logged_error() { return ++logged_errors_; }
  // True only the first time.
  bool runs_out_of_memory() { return !ran_out_of_memory_.exchange(true); }
  [[nodiscard]] bool lacks_rank() const { return lacks_rank_; }
  // False under `zeleak run`, which reads the ledger itself.
  [[nodiscard]] bool reports_at_exit() const { return reports_at_exit_; }

  // Null if no ledger could be made, and then `failure` says why.
  [[nodiscard]] tracking::LedgerWriter* writer() const { return state_ ? &state_->writer : nullptr; }
  [[nodiscard]] const std::string& failure() const { return failure_; }

  // The stderr that the process started with, if that is descriptor 2 now; otherwise the one that it had at its first
  // call; -1 if it has neither. A test runner captures stderr while the tests run, and puts it back afterwards.
  [[nodiscard]] int error_stream() const;
  void print(std::string_view text) const;

 private:
  // A page of its own, which the kernel clears in a child, also of a fork that runs no handlers.
  struct alignas(4096) ClearedOnFork {
    std::atomic<Process*> process;
    std::atomic<bool> failed;
    std::atomic<bool> missed_call;
    os::SpinLock starting;
  };
  static ClearedOnFork page_;
  static inline constinit std::atomic<bool> kernel_clears_page_ = false;  // set before a tracer is published

  explicit Process(const Process* parent);
  [[nodiscard]] bool is_forked() const { return parent_ != nullptr; }
  void configure();
  void open_ledger();

  const Process* parent_;  // also keeps the parent's state reachable, for LeakSanitizer
  Options options_;
  std::optional<Log> log_;
  std::atomic<bool> ran_out_of_memory_ = false;
  std::atomic<unsigned> logged_errors_ = 0;
  bool lacks_rank_ = false;
  bool reports_at_exit_ = true;
  PatternFacts facts_;
  Settings settings_;
  os::KeptDescriptor error_stream_;
  os::KeptDescriptor log_file_;
  std::unique_ptr<tracking::ProcessState> state_;
  stack::ModuleList modules_;
  std::string failure_;
};

// The program's output comes before ours.
void flush_standard_streams();

}  // namespace zeleak::preload
