#include "simulator/schedule/streams.hpp"

#include <algorithm>
#include <utility>

namespace zesim {
namespace {

struct Unfinished {
  // In the order in which they became busy. A stream stays here after its queue or list has been destroyed.
  std::vector<std::shared_ptr<Stream>> streams;
  std::vector<std::function<void()>> afterwards;
};

}  // namespace

void Stream::add(Command command) {
  Pending next{std::move(command.action)};
  for (const auto& event : command.waits) next.waits.push_back(*event);
  if (command.signals) next.signal = command.signals->next_signal();
  if (pending_.empty()) immortal<Unfinished>().streams.push_back(shared_from_this());
  pending_.push_back(std::move(next));
}

bool Stream::can_run() const {
  return !is_running_ && !pending_.empty() && std::ranges::all_of(pending_.front().waits, &Event::is_signalled);
}

void Stream::run() {
  const Pending& next = pending_.front();
  const std::uint64_t start = next.signal ? nanoseconds_now() : 0;
  is_running_ = true;
  const ze_result_t result = next.action ? next.action() : kOk;
  is_running_ = false;
  if (error_ == kOk) error_ = result;
  if (next.signal) *next.signal = {true, {start, nanoseconds_now()}};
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
  const ze_result_t result = await([&] { return pending_.empty(); }, timeout);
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
  return await([] { return immortal<Unfinished>().streams.empty(); }, UINT64_MAX);
}

bool has_pending_work() { return !immortal<Unfinished>().streams.empty(); }

void after_pending_work(std::function<void()> action) {
  immortal<Unfinished>().afterwards.push_back(std::move(action));
}

}  // namespace zesim
