#include "preload/interception.hpp"

#include <exception>

#include "preload/definitions.hpp"
#include "preload/discovery.hpp"
#include "preload/faults.hpp"
#include "preload/injection.hpp"
#include "preload/lifetime.hpp"
#include "preload/thread.hpp"

namespace zeleak::preload {
namespace {

Result without_loader() { return Result::uninitialized; }
Result without_function() { return Result::unsupported_feature; }
std::uint64_t without_handle() { return 0; }

void* stand_in(const Function& row) {
  if (row.role == Role::lend && row.subject == kNoWord) return reinterpret_cast<void*>(without_handle);
  return reinterpret_cast<void*>(loader_function("zeLoaderInit") != nullptr ? without_function : without_loader);
}

}  // namespace

void find_target(Call& call) noexcept try {
  // A loader that was opened anew must be initialised anew, which catches the unloads that the dlclose hook misses.
  if (call.row.role == Role::init) revalidate_routes();
  call.target = target_of(call.route);
  if (call.target == nullptr && call.route < kFunctionCount) {
    const Busy busy;
    Thread* thread = busy.is_reentry() || call.row.role == Role::shut_down ? nullptr : Thread::current();
    call.target = thread != nullptr ? thread->target_for(id_of(call.row), call.caller())
                                    : resolve_export(id_of(call.row), call.caller());
  }
  if (call.target == nullptr) call.target = stand_in(call.row);
} catch (const std::exception& error) {
  // The search takes memory, and without it the loader's function is the best answer that there is.
  void* function = loader_function(call.row.name);
  call.target = function != nullptr ? function : stand_in(call.row);
  note_gap(error.what());
}

Thread* before_forwarding(Call& call) noexcept {
  // It starts no tracer: a driver makes this call at exit, also in a forked child that has made no other.
  if (call.row.role == Role::shut_down) {
    shutdown_has_begun = true;
    return nullptr;
  }
  const Busy busy;
  Thread* thread = busy.is_reentry() ? nullptr : Thread::current();
  if (busy.is_reentry()) Tracer::note_missed_call();
  if (thread == nullptr) return nullptr;
  const Options& options = thread->tracer().options();
  try {
    if (call.row.role == Role::use && !options.check_uses) {
      bypass(call.route);
      return nullptr;
    }
    if (thread->numbers_calls() && index_of(id_of(call.row)) < kLifetimeFunctionCount) number_call(*thread, call);
    begin_lifetime_call(*thread, call);
  } catch (const std::exception& error) {
    note_gap(error.what());
  }
  return thread;
}

void after_forwarding(Thread& thread, Call& call) noexcept {
  if (call.callers_log != nullptr && call.log != 0) *call.callers_log = call.log;
  if (!thread.is_of_this_process()) return;  // a callback forked, and the ledger is the parent's
  const Busy busy;
  try {
    end_lifetime_call(thread, call);
    if (call.row.role >= Role::lend) discover(thread, call);
  } catch (const std::exception& error) {
    note_gap(error.what());
  }
}

}  // namespace zeleak::preload
