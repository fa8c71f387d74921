#include "preload/faults.hpp"

#include "preload/blind_spots.hpp"

namespace zeleak::preload {
namespace {

using ledger::State;

// The spec orders only these. A build log is independent of everything, although it is listed under its context.
bool must_go_before_parent(const ledger::Object& object) {
  if (object.kind == Kind::module_build_log) return false;
  switch (row_of(object.function).parent_kind) {
    case Kind::context:
    case Kind::event_pool:
    case Kind::metric_query_pool:
    case Kind::module:
    case Kind::command_queue:
      return true;
    default:
      return false;
  }
}

// Whether an object that we never saw created may have taken the address of one that we saw destroyed.
bool may_miss_creates(Recorder& recorder) {
  if (!recorder.loader_checked) {
    if (loader_has_unknown_acquire()) recorder.has_unknown_acquire = true;
    recorder.loader_checked = true;
  }
  return recorder.has_unknown_acquire;
}

}  // namespace

ledger::Fault* record_fault(Thread& thread, Call& call, FindingType type, Kind kind, ledger::Ref created_stack,
                            ledger::Ref destroyed_stack) {
  Recorder& recorder = thread.recorder();
  if (recorder.has_gap) return nullptr;  // what is on record is no longer the whole truth
  return call.faults.emplace_back(&recorder.journal.count_fault(
      {0, thread.stack_of(call.origin()), created_stack, destroyed_stack, id_of(call.row), type, kind}));
}

void check_parent(Thread& thread, Call& call, const ledger::Object& object) {
  const ledger::Objects& objects = thread.recorder().objects;
  if (!object.parent || !objects.is_gone(object.parent) || !must_go_before_parent(object)) return;
  record_fault(thread, call, FindingType::parent_destroyed_first, object.kind, object.stack,
               objects.destroyed_stack_of(object.parent));
}

Known check_use(Thread& thread, Call& call, Kind family, std::uint64_t value) {
  if (value == 0) return {};
  if (const Known* known = thread.vouch_for(family, value)) return *known;
  Recorder& recorder = thread.recorder();
  ledger::Sighting sighting = recorder.objects.find(family, value);
  if (sighting.state != State::live) {
    if (const auto original = recorder.aliases.original_of(family, value)) {
      sighting = recorder.objects.find(family, *original);
    }
  }
  const ledger::Object& object = sighting.object;
  if (sighting.state == State::dead) {
    record_fault(thread, call, FindingType::use_after_destroy, object.kind, object.stack, sighting.destroyed_stack);
  }
  // A callback may use an object while its release is with the driver.
  if (sighting.state != State::live && sighting.state != State::retiring) return {};
  if (sighting.state == State::live) check_parent(thread, call, object);
  const Known known{sighting.link, object.parent, object.device};
  thread.remember(family, value, known);
  return known;
}

void check_uses(Thread& thread, Call& call) {
  all_used_handles(call.row, call.words, [&](Kind kind, std::uint64_t value) {
    check_use(thread, call, kind, value);
    return true;
  });
}

void reconsider_faults(Thread& thread, const Call& call) {
  for (ledger::Fault* fault : call.faults) {
    // After the loader has shut down no call reaches a driver, and none has destroyed anything.
    const bool reached_nothing = came_after_shutdown(call) && fault->type != FindingType::late_destroy;
    const bool rests_on_history =
        fault->type == FindingType::double_destroy || fault->type == FindingType::use_after_destroy;
    if (reached_nothing || (rests_on_history && call.succeeded() && may_miss_creates(thread.recorder()))) {
      ledger::shared(fault->count).fetch_sub(1, std::memory_order_relaxed);
    }
  }
}

}  // namespace zeleak::preload
