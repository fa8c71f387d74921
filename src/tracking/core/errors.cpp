#include "tracking/core/errors.hpp"

namespace zeleak::tracking {
namespace {

using ledger::State;

bool must_go_before_parent(const ledger::Object& object) {
  return !has(object.kind, trait::may_outlive_parent) &&
         has(row_of(object.function).parent_kind, trait::outlives_children);
}

}  // namespace

bool may_miss_creates(Recorder& recorder) {
  if (!recorder.loader_checked) {
    if (recorder.policy.loader_has_unknown_acquire()) recorder.has_unknown_acquire = true;
    recorder.loader_checked = true;
  }
  return recorder.has_unknown_acquire;
}

ledger::Error* record_error(Tracker& tracker, Call& call, FindingType type, Kind kind, ledger::Ref created_stack,
                            ledger::Ref destroyed_stack) {
  if (tracker.sycl().has_error) return nullptr;
  ledger::Error* error = tracker.count_error({.stack = tracker.stack_of(call.words),
                                              .created_stack = created_stack,
                                              .destroyed_stack = destroyed_stack,
                                              .function = id_of(call.row),
                                              .type = type,
                                              .kind = kind});
  if (error != nullptr) call.errors.push_back(error);
  return error;
}

void check_parent(Tracker& tracker, Call& call, const ledger::Object& object) {
  const ledger::Objects& objects = tracker.recorder().objects;
  if (!object.parent || !objects.is_gone(object.parent) || !must_go_before_parent(object)) return;
  record_error(tracker, call, FindingType::parent_destroyed_first, object.kind, object.stack,
               objects.destroyed_stack_of(object.parent));
}

LiveHandle check_use(Tracker& tracker, Call& call, Kind family, std::uint64_t value) {
  if (value == 0) return {};
  if (const LiveHandle* known = tracker.cached(family, value)) return *known;
  Recorder& recorder = tracker.recorder();
  ledger::Found found = recorder.objects.find(family, value);
  if (found.state != State::live) {
    if (const auto original = recorder.aliases.original_of(family, value)) {
      found = recorder.objects.find(family, *original);
    }
  }
  const ledger::Object& object = found.object;
  if (found.state == State::dead) {
    record_error(tracker, call, FindingType::use_after_destroy, object.kind, object.stack, found.destroyed_stack());
  }
  // A callback may use an object while its release is with the driver.
  if (found.state != State::live && found.state != State::retiring) return {};
  if (found.state == State::live) check_parent(tracker, call, object);
  return tracker.remember(family, value, found);
}

void check_uses(Tracker& tracker, Call& call) {
  all_used_handles(call.row, call.words, [&](Kind kind, std::uint64_t value) {
    check_use(tracker, call, kind, value);
    return true;
  });
}

void reconsider_errors(Recorder& recorder, const Call& call) {
  for (ledger::Error* error : call.errors) {
    // After the loader has shut down no call reaches a driver, and none has destroyed anything.
    const bool reached_nothing = came_after_shutdown(recorder, call) && error->type != FindingType::late_destroy;
    const bool rests_on_history =
        error->type == FindingType::double_destroy || error->type == FindingType::use_after_destroy;
    if (reached_nothing || (rests_on_history && call.succeeded() && may_miss_creates(recorder))) {
      ledger::shared(error->count).fetch_sub(1, std::memory_order_relaxed);
    }
  }
}

}  // namespace zeleak::tracking
