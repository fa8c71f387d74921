#include "tracking/level_zero/slow_path.hpp"

#include <exception>

#include "api/commands.hpp"
#include "tracking/checks/level_zero_commands.hpp"
#include "tracking/core/errors.hpp"
#include "tracking/level_zero/discovery.hpp"
#include "tracking/level_zero/injection.hpp"
#include "tracking/level_zero/lifetime.hpp"

namespace zeleak::tracking {

namespace {

// Those of a runtime are checked in its own layer, where the program gave them.
bool checks_commands(ThreadState& thread, const Call& call) {
  return thread.writer().policy.check_uses && !thread.sycl().works_for_itself(call.words);
}

}  // namespace

void begin_call(ThreadState& thread, Call& call) noexcept try {
  const Function& row = call.row;
  const Policy& policy = thread.writer().policy;
  if (policy.numbers_calls() && changes_lifetime(row.role)) number_call(thread, call);
  if (row.count != kNoWord && call.words[row.count] != 0) call.room = *call.pointer<const std::uint32_t>(row.count);
  if (row.role == Role::acquire) begin_acquire(call);
  if (row.parent != kNoWord) call.parent = check_use(thread, call, row.parent_kind, call.words[row.parent]);
  if (row.used_handles != 0 && (changes_lifetime(row.role) || policy.check_uses)) check_uses(thread, call);
  if (row.role == Role::release) begin_release(thread, call);
  if (command_of(row).action == Action::none) return;
  if (thread.simulator_checks() && command_of(row).action == Action::submit && !thread.origin().is_open_sycl_call) {
    thread.origin().token = {thread.stack_of(call.words), id_of(row)};
  }
  if (checks_commands(thread, call)) begin_command(thread, call);
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

void end_call(ThreadState& thread, Call& call) noexcept try {
  LedgerWriter& writer = thread.writer();
  switch (call.row.role) {
    case Role::acquire:
      end_acquire(thread, call);
      break;
    case Role::release:
      end_release(thread, call);
      break;
    case Role::lend:
      note_lent(writer, call);
      thread.sycl().note_level_zero();
      break;
    case Role::begin_capture:
      note_capture(writer, call);
      break;
    case Role::translate:
      note_translation(writer, call);
      break;
    case Role::init:
      note_drivers(writer, call);
      break;
    case Role::list_devices:
      note_devices(writer, call);
      break;
    case Role::lookup_extension:
      note_extension(writer, call);
      break;
    case Role::use:
    case Role::retain:
    case Role::hand_on:
    case Role::announce_scratch:
    case Role::drop_buffer:
    case Role::report_tensor:
    case Role::shut_down:
    case Role::lookup_npu_table:
    case Role::fill_table:
      break;
  }
  if (checks_commands(thread, call)) {
    if (call.row.has(feature::takes_commands) && call.succeeded()) note_new_list(thread, call);
    if (command_of(call.row).action != Action::none) end_command(thread, call);
  }
  reconsider_errors(writer, call);
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

}  // namespace zeleak::tracking
