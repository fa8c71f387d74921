#include "preload/exit/error_log.hpp"

#include <csignal>
#include <utility>

#include "os/process.hpp"
#include "preload/exit/reporting.hpp"

namespace zeleak::preload {

void announce_each_error(Thread& thread) noexcept {
  // Each takes a run of the command. The report has them all.
  constexpr unsigned kMostLogged = 10;
  Tracer& tracer = thread.tracer();
  const bool breaks = tracer.options().break_on_error;
  bool is_open = false;
  for (ledger::Error* error : std::exchange(thread.new_errors(), {})) {
    // While the loader shuts down, the result of the call may yet show that it is none.
    if (inherited.shutdown_has_begun.load(std::memory_order_relaxed) && !breaks) continue;
    const auto standing = ledger::shared(error->standing);
    if (standing.load() == ledger::Standing::unknown &&
        (breaks || (tracer.log().wants(Log::Level::error) && tracer.count_logged_error() <= kMostLogged))) {
      const os::Uncancellable guard;
      standing = log_error(tracer, *error) ? ledger::Standing::open : ledger::Standing::accepted;
    }
    is_open = is_open || standing.load() == ledger::Standing::open;
  }
  if (breaks && is_open) std::raise(SIGTRAP);
}

}  // namespace zeleak::preload
