#include "tracking/core/errors.hpp"

namespace zeleak::tracking {
namespace {

using ledger::State;

bool must_go_before_parent(const ledger::Object& object) {
  return !has(object.kind, trait::may_outlive_parent) &&
         has(row_of(object.function).parent_kind, trait::outlives_children);
}

}  // namespace

bool may_miss_creates(LedgerWriter& writer) {
  if (!writer.loader_checked) {
    if (writer.policy.loader_has_unknown_acquire()) writer.has_unknown_acquire = true;
    writer.loader_checked = true;
  }
  return writer.has_unknown_acquire;
}

ledger::Error* record_error(ThreadState& thread, Call& call, FindingType type, Kind kind, ledger::Ref created_stack,
                            ledger::Ref destroyed_stack) {
  if (thread.sycl().has_error) return nullptr;
  ledger::Error* error = thread.count_error({.stack = thread.stack_of(call.words),
                                             .created_stack = created_stack,
                                             .destroyed_stack = destroyed_stack,
                                             .function = id_of(call.row),
                                             .type = type,
                                             .kind = kind});
  if (error != nullptr) call.errors.push_back(error);
  return error;
}

void check_parent(ThreadState& thread, Call& call, const ledger::Object& object) {
  const ledger::Objects& objects = thread.writer().objects;
  if (!object.parent || !objects.is_gone(object.parent) || !must_go_before_parent(object)) return;
  record_error(thread, call, FindingType::parent_destroyed_first, object.kind, object.stack,
               objects.destroyed_stack_of(object.parent));
}

LiveHandle check_use(ThreadState& thread, Call& call, Kind family, std::uint64_t value) {
  if (value == 0) return {};
  if (const LiveHandle* known = thread.cached(family, value)) return *known;
  LedgerWriter& writer = thread.writer();
  ledger::Found found = writer.objects.find(family, value);
  if (found.state != State::live) {
    if (const auto original = writer.aliases.original_of(family, value)) {
      found = writer.objects.find(family, *original);
    }
  }
  const ledger::Object& object = found.object;
  if (found.state == State::dead) {
    record_error(thread, call, FindingType::use_after_destroy, object.kind, object.stack, found.destroyed_stack());
  }
  // A callback may use an object while its release is with the driver.
  if (found.state != State::live && found.state != State::retiring) return {};
  if (found.state == State::live) check_parent(thread, call, object);
  return thread.remember(family, value, found);
}

void check_uses(ThreadState& thread, Call& call) {
  all_used_handles(call.row, call.words, [&](Kind kind, std::uint64_t value) {
    check_use(thread, call, kind, value);
    return true;
  });
}

void reconsider_errors(LedgerWriter& writer, const Call& call) {
  for (ledger::Error* error : call.errors) {
    // After the loader has shut down no call reaches a driver, and none has destroyed anything.
    const bool reached_nothing = came_after_shutdown(writer, call) && error->type != FindingType::late_destroy;
    const bool rests_on_history =
        error->type == FindingType::double_destroy || error->type == FindingType::use_after_destroy;
    if (reached_nothing || (rests_on_history && call.succeeded() && may_miss_creates(writer))) {
      ledger::shared(error->count).fetch_sub(1, std::memory_order_relaxed);
    }
  }
}

}  // namespace zeleak::tracking
