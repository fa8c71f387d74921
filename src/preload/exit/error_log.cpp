#include "preload/exit/error_log.hpp"

#include <csignal>
#include <utility>

#include "os/process.hpp"
#include "preload/exit/reporting.hpp"

namespace zeleak::preload {

void announce_each_error(Thread& thread) noexcept {
  // Each takes a run of the command. The report has them all.
  constexpr unsigned kMostLogged = 10;
  Process& process = thread.process();
  const bool breaks = process.options().break_on_error;
  bool is_open = false;
  for (ledger::Error* error : std::exchange(thread.new_errors(), {})) {
    // While the loader shuts down, the result of the call may yet show that it is none.
    if (inherited.shutdown_has_begun.load(std::memory_order_relaxed) && !breaks) continue;
    const auto acceptance = ledger::shared(error->acceptance);
    if (acceptance.load() == ledger::Acceptance::unknown &&
        (breaks || (process.log().wants(Log::Level::error) && process.count_logged_error() <= kMostLogged))) {
      const os::Uncancellable guard;
      acceptance = log_error(process, *error) ? ledger::Acceptance::open : ledger::Acceptance::accepted;
    }
    is_open = is_open || acceptance.load() == ledger::Acceptance::open;
  }
  if (breaks && is_open) std::raise(SIGTRAP);
}

}  // namespace zeleak::preload
