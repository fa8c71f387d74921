#include "tracking/shortcuts.hpp"

#include <exception>

#include "tracking/busy.hpp"

namespace zeleak::tracking {
namespace {

// Inside the tracer, with errno put back at the end.
class InTracer {
 public:
  explicit InTracer(const Tracker& tracker) : error_number_(tracker.error_number()), saved_(error_number_) {}
  InTracer(const InTracer&) = delete;
  InTracer& operator=(const InTracer&) = delete;
  ~InTracer() { error_number_ = saved_; }

 private:
  Busy busy_;
  int& error_number_;
  int saved_;
};

}  // namespace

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

void record_plain_acquire(Tracker& tracker, const Function& row, const std::uint64_t* words,
                          const LiveHandle& parent) noexcept {
  const InTracer in_tracer(tracker);
  try {
    ledger::Object object = tracker.new_object(row, words, parent);
    object.value = *reinterpret_cast<const std::uint64_t*>(words[row.subject]);
    if (object.value != 0) tracker.insert(object, ledger::Objects::SameValue::is_another_object);
    tracker.count_call(row);
  } catch (const std::exception& error) {
    tracker.recorder().journal.note_gap(error);
  }
}

ledger::Link retire_for_plain_release(Tracker& tracker, const Function& row, const std::uint64_t* words) noexcept {
  if (tracker.recorder().has_commands.load(std::memory_order_relaxed)) return {};
  const InTracer in_tracer(tracker);
  return tracker.objects().retire_if_sound(row.kind, words[row.subject], tracker.stack_of(words));
}

}  // namespace zeleak::tracking
