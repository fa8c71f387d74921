#include "preload/shortcuts.hpp"

#include <exception>

#include "preload/devices.hpp"
#include "preload/lifetime.hpp"

namespace zeleak::preload {
namespace {

// Inside the tracer, with errno put back at the end.
class Visit {
 public:
  explicit Visit(const Thread& thread) : error_number_(thread.error_number()), saved_(error_number_) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { error_number_ = saved_; }

 private:
  Busy busy_;
  int& error_number_;
  int saved_;
};

}  // namespace

const Known* look_up_in_good_order(Thread& thread, Kind family, std::uint64_t value) noexcept {
  static constexpr Known kNeverSeen;
  if (value == 0) return &kNeverSeen;
  const Visit visit(thread);
  const ledger::Sighting sighting = thread.objects().find(family, value);
  if (sighting.state == ledger::State::free && thread.recorder().aliases.empty()) return &kNeverSeen;
  if (sighting.state != ledger::State::live) return nullptr;
  thread.remember(family, value, {sighting.link, sighting.object.parent, sighting.object.device});
  return thread.vouch_for(family, value);
}

void record_plain_acquire(Thread& thread, const Function& row, const std::uint64_t* words,
                          const Known& parent) noexcept {
  const Visit visit(thread);
  try {
    const ledger::Object object{.value = *reinterpret_cast<const std::uint64_t*>(words[row.subject]),
                                .parent = parent.link,
                                .stack = thread.stack_of(origin_of(words)),
                                .mark = latest_mark.load(std::memory_order_relaxed),
                                .function = id_of(row),
                                .kind = row.kind,
                                .device = row.device == kNoWord ? parent.device : device_number(words[row.device])};
    if (object.value != 0) thread.insert(object, ledger::Objects::Twin::is_another_object);
    ++thread.counters().calls[index_of(id_of(row))];
  } catch (const std::exception& error) {
    note_gap(error.what());
  }
}

ledger::Link retire_for_plain_release(Thread& thread, const Function& row, const std::uint64_t* words) noexcept {
  const Visit visit(thread);
  return thread.objects().retire_in_good_order(row.kind, words[row.subject], thread.stack_of(origin_of(words)));
}

}  // namespace zeleak::preload
