#include "tracking/level_zero/rules.hpp"

#include <exception>

#include "api/commands.hpp"
#include "tracking/checks/commands.hpp"
#include "tracking/core/errors.hpp"
#include "tracking/level_zero/discovery.hpp"
#include "tracking/level_zero/injection.hpp"
#include "tracking/level_zero/lifetime.hpp"

namespace zeleak::tracking {

namespace {

// Those of a runtime are checked in its own layer, where the program gave them.
bool checks_commands(Tracker& tracker, const Call& call) {
  return tracker.recorder().policy.check_uses && !tracker.sycl().works_for_itself(call.words);
}

}  // namespace

void begin_call(Tracker& tracker, Call& call) noexcept try {
  const Function& row = call.row;
  const Policy& policy = tracker.recorder().policy;
  if (policy.numbers_calls() && changes_lifetime(row.role)) number_call(tracker, call);
  if (row.count != kNoWord && call.words[row.count] != 0) call.room = *call.pointer<const std::uint32_t>(row.count);
  if (row.role == Role::acquire) begin_acquire(call);
  if (row.parent != kNoWord) call.parent = check_use(tracker, call, row.parent_kind, call.words[row.parent]);
  if (row.used_handles != 0 && (changes_lifetime(row.role) || policy.check_uses)) check_uses(tracker, call);
  if (row.role == Role::release) begin_release(tracker, call);
  if (command_of(row).action != Action::none && checks_commands(tracker, call)) begin_command(tracker, call);
} catch (const std::exception& error) {
  tracker.recorder().journal.note_gap(error);
}

void end_call(Tracker& tracker, Call& call) noexcept try {
  Recorder& recorder = tracker.recorder();
  switch (call.row.role) {
    case Role::acquire:
      end_acquire(tracker, call);
      break;
    case Role::release:
      end_release(tracker, call);
      break;
    case Role::lend:
      note_lent(recorder, call);
      tracker.sycl().note_level_zero();
      break;
    case Role::begin_capture:
      note_capture(recorder, call);
      break;
    case Role::translate:
      note_translation(recorder, call);
      break;
    case Role::init:
      note_drivers(recorder, call);
      break;
    case Role::list_devices:
      note_devices(recorder, call);
      break;
    case Role::lookup_extension:
      note_extension(recorder, call);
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
  if (checks_commands(tracker, call)) {
    if (call.row.has(feature::takes_commands) && call.succeeded()) note_new_list(tracker, call);
    if (command_of(call.row).action != Action::none) end_command(tracker, call);
  }
  reconsider_errors(recorder, call);
} catch (const std::exception& error) {
  tracker.recorder().journal.note_gap(error);
}

}  // namespace zeleak::tracking
