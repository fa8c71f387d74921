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
  if (thread == nullptr) return {};
  channel::Origin origin = thread->origin().order;
  origin.token = std::bit_cast<std::uint64_t>(thread->origin().token);
  return origin;
}

channel::Asker asker_of_call() noexcept {
  Thread* thread = Thread::own();
  return thread != nullptr ? thread->origin().asker : channel::Asker::program;
}

void* report_fault(const channel::Fault& fault) noexcept {
  ledger::Error* error = nullptr;
  for_simulator([&](Thread& thread) { error = tracking::record_fault(thread, fault); });
  return error;
}

void withdraw_fault(void* report) noexcept {
  if (report != nullptr) tracking::withdraw(*static_cast<ledger::Error*>(report));
}

void announce_faults() noexcept { for_simulator(announce_errors); }

void count_partial_launch() noexcept {
  for_simulator([&](Thread& thread) {
    ledger::shared(thread.writer().region.header().launches.partial).fetch_add(1, std::memory_order_relaxed);
  });
}

bool is_rank() noexcept {
  bool has_rank = false;
  for_simulator([&](Thread& thread) { has_rank = thread.writer().region.header().rank >= 0; });
  return has_rank;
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
  static constexpr channel::Tracer kTracer{origin_of_command, asker_of_call,        report_fault,
                                           withdraw_fault,    announce_faults,      exempt_kernel,
                                           count_launch,      count_partial_launch, is_rank};
  inherited.simulator_checks = true;
  return &kTracer;
}

}  // namespace zeleak::preload
