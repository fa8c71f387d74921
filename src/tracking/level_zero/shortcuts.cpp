#include "tracking/level_zero/shortcuts.hpp"

#include <exception>

namespace zeleak::tracking {

const LiveHandle* look_up_if_sound(Tracker& tracker, Kind family, std::uint64_t value) noexcept {
  static constexpr LiveHandle kNeverSeen;
  if (value == 0) return &kNeverSeen;
  const InTracer in_tracer(tracker);
  const ledger::Found found = tracker.objects().find(family, value);
  if (found.state == ledger::State::free && tracker.recorder().aliases.empty()) return &kNeverSeen;
  if (found.state != ledger::State::live) return nullptr;
  tracker.remember(family, value, found);
  return tracker.cached(family, value);
}

void insert_or_note_gap(Tracker& tracker, const ledger::Object& object) noexcept try {
  if (object.value != 0) tracker.insert(object, ledger::Objects::SameValue::is_another_object);
} catch (const std::exception& error) {
  tracker.recorder().journal.note_gap(error);
}

}  // namespace zeleak::tracking
