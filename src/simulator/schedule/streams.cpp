#include "simulator/schedule/streams.hpp"

#include <algorithm>
#include <utility>

#include "simulator/checks/host_accesses.hpp"
#include "simulator/checks/missing_waits.hpp"
#include "simulator/core/notes.hpp"
#include "simulator/schedule/queues.hpp"

namespace zesim {
namespace {

struct Unfinished {
  // In the order in which they became busy. A stream stays here after its queue or list has been destroyed.
  std::vector<std::shared_ptr<Stream>> streams;
  std::vector<std::function<void()>> afterwards;
};

struct History {
  std::uint64_t submissions = 0;
  Clock all;
};

}  // namespace

void Stream::add(Command command) {
  Pending next{
      .is_barrier = command.is_barrier || !command.action,
      .is_seen_outside = command.signals && (command.signals->pool->is_shared || command.signals->pool->is_exported),
      .origin = command.origin,
      .submission = ++immortal<History>().submissions};
  next.action = std::move(command.action);
  if (settings().checks_waits) note_submitter();
  for (const auto& event : command.waits) next.waits.push_back(*event);
  if (command.signals) next.signal = command.signals->next_signal();
  if (pending_.empty()) immortal<Unfinished>().streams.push_back(shared_from_this());
  pending_.push_back(std::move(next));
}

bool Stream::can_run() const {
  return !is_running_ && !pending_.empty() && std::ranges::all_of(pending_.front().waits, &Event::is_signalled);
}

ze_result_t Stream::run_in_order(const Pending& next) {
  Effects effects{next.origin, next.submission, order_in_queue(next.origin)};
  for (const Event& event : next.waits) effects.clock |= event.signal->progress.clock;
  if (is_in_order_ && next.action && next.origin.is_out_of_order) {
    const std::uint64_t earlier = missing_waits().latest_unwaited_in(all_.clock);
    if (earlier != 0 && !effects.clock.has(earlier)) {
      note(
          "SYCL's v2 adapter deals an out-of-order queue's commands out to four in-order lists, which hides a missing "
          "wait between two on the same list. The v1 adapter hides nothing: unset SYCL_UR_USE_LEVEL_ZERO_V2");
    }
  }
  effects.clock |= next.is_barrier || is_in_order_ ? all_.clock : barrier_;

  ze_result_t result = kOk;
  if (next.action) {
    watch_host_accesses();
    missing_waits().start();
    Effects* const outer = std::exchange(Effects::current, &effects);  // a host function may give commands
    result = next.action();
    Effects::current = outer;
    missing_waits().finish(effects);
  }

  add_to_queue(next.origin, effects.clock);
  all_.clock |= effects.clock;
  all_.ended_at = nanoseconds_now();
  immortal<History>().all |= effects.clock;
  if (next.is_barrier) barrier_ = effects.clock;
  if (next.signal) next.signal->progress = {effects.clock |= next.signal->progress.clock, all_.ended_at};
  if (next.is_seen_outside) observe(effects.clock);
  return result;
}

void Stream::run() {
  const Pending& next = pending_.front();
  const std::uint64_t start = next.signal ? nanoseconds_now() : 0;
  is_running_ = true;
  const ze_result_t result = settings().checks_waits ? run_in_order(next) : next.action ? next.action() : kOk;
  is_running_ = false;
  if (error_ == kOk) error_ = result;
  if (next.signal) {
    std::tie(next.signal->is_set, next.signal->times) =
        std::tuple(true, ze_kernel_timestamp_data_t{start, nanoseconds_now()});
  }
  pending_.pop_front();
  if (pending_.empty()) std::erase(immortal<Unfinished>().streams, shared_from_this());
}

ze_result_t Stream::submit() {
  const auto alive = shared_from_this();
  advance_streams();
  return is_synchronous_ ? synchronize(UINT64_MAX) : std::exchange(error_, kOk);
}

ze_result_t Stream::synchronize(std::uint64_t timeout) {
  const auto alive = shared_from_this();
  const ze_result_t result = await_work([&] { return pending_.empty(); }, all_, timeout);
  return result == kOk ? std::exchange(error_, kOk) : result;
}

void advance_streams() {
  auto& [streams, afterwards] = immortal<Unfinished>();
  for (;;) {
    wake_waiters();
    const auto ready = std::ranges::find_if(streams, &Stream::can_run);
    if (ready == streams.end()) break;
    std::shared_ptr(*ready)->run();
  }
  if (!streams.empty() || afterwards.empty()) return;
  for (const auto& action : std::exchange(afterwards, {})) action();
}

ze_result_t await_all_streams() {
  const ze_result_t result = await([] { return immortal<Unfinished>().streams.empty(); }, UINT64_MAX);
  observe(immortal<History>().all);
  return result;
}

bool has_pending_work() { return !immortal<Unfinished>().streams.empty(); }

void after_pending_work(std::function<void()> action) {
  immortal<Unfinished>().afterwards.push_back(std::move(action));
}

}  // namespace zesim
