// The tracer's end of the channel.
#include <bit>

#include "channel.hpp"
#include "preload/exit/error_log.hpp"
#include "preload/process/thread.hpp"
#include "tracking/checks/checks.hpp"
#include "tracking/checks/faults.hpp"
#include "tracking/core/busy.hpp"

namespace zeleak::preload {
namespace {

template <class Action>
void for_simulator(Action action) noexcept {
  const tracking::Busy busy;
  Thread* thread = busy.is_reentry() ? nullptr : current_thread();
  if (thread == nullptr) return;
  try {
    action(*thread);
  } catch (const std::exception& error) {
    thread->writer().journal.note_gap(error);
  }
}

channel::Origin origin_of_command() noexcept {
  Thread* thread = Thread::own();
  return std::bit_cast<channel::Origin>(thread != nullptr ? thread->origin() : tracking::CommandOrigin{});
}

// A command's error is announced once the simulator has returned, and has let go of its lock.
void report_fault(const channel::Fault& fault) noexcept {
  for_simulator([&](Thread& thread) {
    tracking::record_fault(thread, fault);
    if (fault.access.by == channel::By::host) announce_errors(thread);
  });
}

void exempt_kernel(const char* kernel) noexcept {
  for_simulator([&](Thread& thread) { thread.writer().checks.simulator.note_unchecked(kernel); });
}

void count_launch(bool is_checked) noexcept {
  for_simulator([&](Thread& thread) {
    ledger::Launches& launches = thread.writer().region.header().launches;
    ledger::shared(is_checked ? launches.checked : launches.unchecked).fetch_add(1, std::memory_order_relaxed);
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const channel::Tracer* zeleak_preload_channel_1() noexcept {
  static constexpr channel::Tracer kTracer{origin_of_command, report_fault, exempt_kernel, count_launch};
  inherited.simulator_checks = true;
  return &kTracer;
}

}  // namespace zeleak::preload
