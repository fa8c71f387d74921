// The order of work. The simulator has no thread: a command runs as soon as it may, in the call that allows it to.
// All here needs the lock.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "channel.hpp"
#include "simulator/core/registry.hpp"
#include "simulator/core/settings.hpp"
#include "simulator/schedule/waits.hpp"

namespace zesim {

struct EventPool {
  static constexpr std::string_view kKind = "event_pool";
  bool is_counter_based = false;
  // With another process, whose signals cannot reach this one. Nothing waits for its events, or it might for ever.
  bool is_shared = false;
  bool has_timestamps = true;
  bool is_exported = false;  // of a counter-based event, which others may wait for
};

struct Signal {
  bool is_set = false;
  ze_kernel_timestamp_data_t times{};
  Progress progress;
};

// A fence is one too.
struct Event {
  static constexpr std::string_view kKind = "event";
  std::shared_ptr<EventPool> pool;
  // A counter-based event stands for the last command that was submitted with it, and is never reset. Each such
  // command gives it a new signal, and what already waits for the one before goes on doing so.
  std::shared_ptr<Signal> signal;

  // The handle of a counter-based event may be given a new signal meanwhile, so this takes a copy.
  static ze_result_t await_end(const Event event,
                               std::uint64_t timeout) {  // NOLINT(performance-unnecessary-value-param)
    return await_work([&] { return event.is_signalled(); }, event.signal->progress, timeout);
  }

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
  // It follows all earlier commands of its stream, and all later ones follow it. One with no action always is.
  bool is_barrier = false;
  channel::Origin origin;
};

// A queue's or an immediate list's commands. They run one after the other, which satisfies every mode of ordering. The
// clocks say what the program has asked for.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(bool is_synchronous, bool is_in_order) : is_synchronous_(is_synchronous), is_in_order_(is_in_order) {}

  // Whether a command that waits for nothing may run at once, without being added.
  [[nodiscard]] bool is_idle() const { return pending_.empty() && !settings().checks_waits; }
  [[nodiscard]] const Clock& clock() const { return all_.clock; }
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
    bool is_barrier = false;
    bool is_seen_outside = false;
    channel::Origin origin;
    std::uint64_t submission = 0;
  };
  [[nodiscard]] bool can_run() const;
  void run();
  ze_result_t run_in_order(const Pending& next);

  std::deque<Pending> pending_;
  bool is_synchronous_;
  bool is_in_order_;
  Progress all_;
  Clock barrier_;            // of the latest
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
