// The order of work. The simulator has no thread: a command runs as soon as it may, in the call that allows it to.
// All here needs the lock.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "simulator/core/registry.hpp"

namespace zesim {

struct EventPool {
  static constexpr std::string_view kKind = "event_pool";
  bool is_counter_based = false;
  // With another process, whose signals cannot reach this one. Nothing waits for its events, or it might for ever.
  bool is_shared = false;
  bool has_timestamps = true;
};

struct Signal {
  bool is_set = false;
  ze_kernel_timestamp_data_t times{};
};

// A fence is one too.
struct Event {
  static constexpr std::string_view kKind = "event";
  std::shared_ptr<EventPool> pool;
  // A counter-based event stands for the last command that was submitted with it, and is never reset. Each such
  // command gives it a new signal, and what already waits for the one before goes on doing so.
  std::shared_ptr<Signal> signal;

  // For a command that is being submitted.
  const std::shared_ptr<Signal>& next_signal() {
    if (pool->is_counter_based && signal.use_count() != 1) signal = std::make_shared<Signal>();
    if (pool->is_counter_based) signal->is_set = false;
    return signal;
  }
  [[nodiscard]] bool is_signalled() const { return signal->is_set || pool->is_shared; }
};

struct Command {
  std::function<ze_result_t()> action;  // may be empty
  std::vector<std::shared_ptr<Event>> waits;
  std::shared_ptr<Event> signals;
};

// A queue's or an immediate list's commands. They run one after the other, which satisfies every mode of ordering.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(bool is_synchronous) : is_synchronous_(is_synchronous) {}

  // Whether a command that waits for nothing may run at once, without being added.
  [[nodiscard]] bool is_idle() const { return pending_.empty(); }
  void add(Command command);
  // Runs what can run. Each gives the first error of any command since the last that was given.
  ze_result_t submit();
  ze_result_t synchronize(std::uint64_t timeout);

 private:
  friend void advance_streams();

  struct Pending {
    std::function<ze_result_t()> action;
    std::vector<Event> waits;
    std::shared_ptr<Signal> signal;
  };
  [[nodiscard]] bool can_run() const;
  void run();

  std::deque<Pending> pending_;
  bool is_synchronous_;
  bool is_running_ = false;  // an action may let other threads in
  ze_result_t error_ = kOk;
};

// After a signal.
void advance_streams();
ze_result_t await_all_streams();
bool has_pending_work();
// For freeing what a pending command may yet touch, while there is one.
void after_pending_work(std::function<void()> action);

}  // namespace zesim
