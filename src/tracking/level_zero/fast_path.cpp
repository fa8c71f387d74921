#include "tracking/level_zero/fast_path.hpp"

#include <exception>

namespace zeleak::tracking {

const LiveHandle* look_up_if_sound(ThreadState& thread, Kind family, std::uint64_t value) noexcept {
  static constexpr LiveHandle kNeverSeen;
  if (value == 0) return &kNeverSeen;
  const InTracer in_tracer(thread);
  const ledger::Found found = thread.objects().find(family, value);
  if (found.state == ledger::State::free && thread.writer().aliases.empty()) return &kNeverSeen;
  if (found.state != ledger::State::live) return nullptr;
  thread.remember(family, value, found);
  return thread.cached(family, value);
}

void insert_or_note_gap(ThreadState& thread, const ledger::Object& object) noexcept try {
  if (object.value != 0) thread.insert(object, ledger::Objects::SameValue::is_another_object);
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

}  // namespace zeleak::tracking
