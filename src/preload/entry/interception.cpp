#include "preload/entry/interception.hpp"

#include <fmt/format.h>

#include <exception>

#include "linker/definitions.hpp"
#include "preload/entry/life_cycle.hpp"
#include "preload/entry/lookups.hpp"
#include "preload/entry/npu_tables.hpp"
#include "preload/entry/pool_calls.hpp"
#include "preload/entry/xpti.hpp"
#include "preload/exit/error_log.hpp"
#include "preload/exit/reporting.hpp"
#include "tracking/level_zero/lifetime.hpp"
#include "tracking/level_zero/slow_path.hpp"
#include "tracking/sycl/objects.hpp"

namespace zeleak::preload {
namespace {

using tracking::Busy;
using tracking::Call;

Result without_loader() { return Result::uninitialized; }
Result without_function() { return Result::unsupported_feature; }
std::uint64_t without_handle() { return 0; }

bool has_loader() { return linker::loader_function("zeLoaderInit") != nullptr; }

void* stand_in(const Function& row) {
  if (row.role == Role::lend && row.subject == kNoWord) return reinterpret_cast<void*>(without_handle);
  return reinterpret_cast<void*>(has_loader() ? without_function : without_loader);
}

[[gnu::noinline]] void log_call(const Log& log, const Call& call) {
  std::string handles;
  if (call.row.role == Role::release) {
    handles = fmt::format(" {:#x}", call.words[call.row.subject]);
  } else {
    for (const std::uint64_t value : tracking::acquired_values(call)) handles += fmt::format(" {:#x}", value);
    if (call.log != 0) handles += fmt::format(" log {:#x}", call.log);
  }
  const std::string result =
      call.succeeded() ? "ZE_RESULT_SUCCESS" : fmt::format("{:#x}", static_cast<std::uint32_t>(call.result()));
  log.write(Log::Level::trace, fmt::format("{}{} -> {}", call.row.name, handles, result));
}

void log_outcome(Process& process, const Call& call) {
  const Log& log = process.log();
  if (call.fails && log.wants(Log::Level::info)) {
    log.write(Log::Level::info, fmt::format("failing call {} of {}", process.options().fail->number, call.row.name));
  }
  if (call.row.role == Role::acquire && is_lack_of_memory(call.result()) && process.runs_out_of_memory()) {
    log_largest_sites(process, call.row);
  }
  if (log.wants(Log::Level::trace)) log_call(log, call);
}

}  // namespace

void* find_target(const Call& call, Route route) noexcept try {
  // A loader that was opened anew must be initialised anew, which catches the unloads that the dlclose hook misses.
  if (call.row.role == Role::init) revalidate_routes();
  void* target = target_of(route);
  if (target == nullptr && route < kFunctionCount) {
    const Busy busy;
    const FunctionId function = id_of(call.row);
    const bool may_start = call.row.layer == Layer::level_zero && call.row.role != Role::shut_down;
    Thread* thread = busy.is_reentry() || !may_start ? nullptr : current_thread();
    target = bind_export(function, thread != nullptr ? thread->definitions().find(function, call.caller())
                                                     : linker::next_definition(function, call.caller()));
  }
  return target != nullptr ? target : stand_in(call.row);
} catch (const std::exception& error) {
  note_gap(error);
  // The search takes memory, and without it the loader's function is the best answer that there is.
  void* function = linker::loader_function(call.row.name);
  return function != nullptr ? function : stand_in(call.row);
}

Thread* before_forwarding(Call& call, Route route) noexcept {
  // It starts no tracer: a driver makes this call at exit, also in a forked child that has made no other.
  if (call.row.role == Role::shut_down) {
    inherited.shutdown_has_begun = true;
    return nullptr;
  }
  if (call.row.role == Role::report_tensor) {
    record_tensor(call.row, call.words);
    return nullptr;
  }
  const Busy busy;
  if (busy.is_reentry()) {
    Process::note_missed_call();
    return nullptr;
  }
  if (call.row.role == Role::announce_scratch) {
    // Its argument is a std::shared_ptr, which starts with the pointer.
    const std::uint64_t memory = call.row.subject == kNoWord ? 0 : *call.pointer<const std::uint64_t>(call.row.subject);
    if (Thread* thread = inherited.has_sycl_context ? current_thread() : nullptr) {
      tracking::announce_scratch(*thread, memory);
    }
    return nullptr;
  }
  if (call.row.role == Role::drop_buffer) {
    const bool is_last_copy =
        inherited.has_sycl_context && tracking::owners_of_buffer(call.pointer<const void>(call.row.subject)) == 1;
    return is_last_copy ? current_thread() : nullptr;
  }
  Thread* thread = current_thread();
  if (thread == nullptr) return nullptr;
  if (call.row.role == Role::use && !thread->process().options().check_uses) {
    bypass(route);
    return nullptr;
  }
  tracking::begin_call(*thread, call);
  announce_errors(*thread);
  return thread;
}

void after_forwarding(Thread& thread, Call& call, const void* target) noexcept {
  tracking::pass_on_log(call);
  if (!thread.is_of_this_process()) return;  // a callback forked, and the ledger is the parent's
  const Busy busy;
  tracking::end_call(thread, call);
  announce_errors(thread);
  ledger::Journal& journal = thread.writer().journal;
  try {
    switch (call.row.role) {
      case Role::acquire:
      case Role::release:
        return log_outcome(thread.process(), call);
      case Role::init:
        if (!call.succeeded() && !has_loader()) {
          journal.note(ledger::NoteType::note, "the program has not loaded libze_loader.so.1");
        }
        note_sycl_release(thread.writer(), call.caller());
        return revalidate_routes();  // the drivers are loaded now, and older ones export the same names
      case Role::drop_buffer:
        if (tracking::owners_of_buffer(call.pointer<const void>(call.row.subject)) > 1) {
          tracking::note_kept_buffer(thread);
        }
        return;
      case Role::lookup_extension:
        wrap_extension(call);
        return wrap_npu_table(call);
      case Role::lookup_npu_table:
        return wrap_npu_table_from_driver(call, target);
      case Role::fill_table:
        return wrap_table(call, target, thread.process().options().check_uses);
      default:
        return;
    }
  } catch (const UnknownTable& error) {
    journal.note(ledger::NoteType::gap, error.what());
  } catch (const std::exception& error) {
    journal.note_gap(error);
  }
}

void* module_destroyer() noexcept { return linker::loader_function("zeModuleDestroy"); }

}  // namespace zeleak::preload
