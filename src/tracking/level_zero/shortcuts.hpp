// The short way: the commonest calls, in a fraction of the instructions. It serves a plain row (api/row.hpp) about
// whose handles there is nothing to say. For any other call it hands over to the general way (rules.hpp) before it has
// changed anything, or as soon as the driver's answer is unusual. It leaves errno alone.
//
// A `Path` is how the call goes on. It has:
//
//   uint64_t forward(words, row)                   calls the real function
//   uint64_t take_general_way(words, row, route)   does all of the call by the general way
//   uint64_t finish(tracker, call)                 does the general way's part that comes after forwarding
//   bool is_in_same_process(tracker)               false if the real function forked, and this is the child
#pragma once

#include <cstdint>

#include "api/commands.hpp"
#include "tracking/core/busy.hpp"
#include "tracking/core/tracker.hpp"

namespace zeleak::tracking {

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

// Null unless the handle is sound: live and under a live parent, or never seen at all.
const LiveHandle* look_up_if_sound(Tracker& tracker, Kind family, std::uint64_t value) noexcept;
inline const LiveHandle* if_sound(Tracker& tracker, Kind family, std::uint64_t value) noexcept {
  const LiveHandle* handle = tracker.cached(family, value);
  return handle != nullptr ? handle : look_up_if_sound(tracker, family, value);
}

void insert_or_note_gap(Tracker& tracker, const ledger::Object& object) noexcept;

// After a successful create.
[[gnu::always_inline]] inline void record_plain_acquire(Tracker& tracker, const Function& row,
                                                        const std::uint64_t* words, const LiveHandle& parent) {
  const InTracer in_tracer(tracker);
  ledger::Object object = tracker.new_object(row, words, parent);
  object.value = *reinterpret_cast<const std::uint64_t*>(words[row.subject]);
  if (!tracker.insert_in_place(object)) [[unlikely]] {
    insert_or_note_gap(tracker, ledger::Object(object));  // a copy, so that the original can stay in registers
  }
  tracker.count_call(row);
}

// Before a release. No link unless the object is sound, and can be named by no command.
[[gnu::always_inline]] inline ledger::Link retire_for_plain_release(Tracker& tracker, const Function& row,
                                                                    const std::uint64_t* words) {
  if (tracker.recorder().has_commands.load(std::memory_order_relaxed)) return {};
  const InTracer in_tracer(tracker);
  return tracker.objects().retire_if_sound(row.kind, words[row.subject], tracker.stack_of(words));
}

template <class Path>
class ShortWay {
 public:
  // The arguments travel in registers, and each role has a frame of its own size.
  [[gnu::always_inline]] static std::uint64_t take(Tracker& tracker, std::uint64_t* words, const Function& row,
                                                   Route route, Path path) {
    switch (row.role) {
      case Role::acquire:
        return acquire(tracker, words, row, route, path);
      case Role::release:
        return release(tracker, words, row, route, path);
      default:
        return use(tracker, words, row, route, path);
    }
  }

 private:
  [[gnu::always_inline]] static Returned forward(Tracker& tracker, const std::uint64_t* words, const Function& row,
                                                 Route route, Path path) {
    return tracker.calls().inside(EnclosingCall::of(words, row, route),
                                  [path, words, &row] { return path.forward(words, row); });
  }

  static bool is_usual(const Tracker& tracker, Returned returned, Path path) {
    return result_in(returned.value) == Result::success && !returned.nested && path.is_in_same_process(tracker);
  }

  [[gnu::noinline]] static std::uint64_t hand_over(Tracker& tracker, Call& call, Returned returned, Path path) {
    call.returned = returned.value;
    call.nested_acquire = returned.nested;
    return path.finish(tracker, call);
  }

  [[gnu::noinline]] static std::uint64_t acquire(Tracker& tracker, std::uint64_t* words, const Function& row,
                                                 Route route, Path path) {
    const LiveHandle* sound = if_sound(tracker, row.parent_kind, words[row.parent]);
    if (sound == nullptr || words[row.subject] == 0) return path.take_general_way(words, row, route);
    const LiveHandle parent = *sound;
    const Returned returned = forward(tracker, words, row, route, path);
    if (!is_usual(tracker, returned, path)) [[unlikely]] {
      Call call(words, row);
      call.parent = parent;
      return hand_over(tracker, call, returned, path);
    }
    record_plain_acquire(tracker, row, words, parent);
    return returned.value;
  }

  [[gnu::noinline]] static std::uint64_t release(Tracker& tracker, std::uint64_t* words, const Function& row,
                                                 Route route, Path path) {
    const ledger::Link retired = retire_for_plain_release(tracker, row, words);
    if (!retired) return path.take_general_way(words, row, route);
    const Returned returned = forward(tracker, words, row, route, path);
    if (!is_usual(tracker, returned, path)) [[unlikely]] {
      if (!path.is_in_same_process(tracker)) return returned.value;  // the ledger is not mapped in the child
      Call call(words, row);
      call.retired = {retired, row.kind, words[row.subject], 0, tracker.objects().created_stack_of(retired)};
      return hand_over(tracker, call, returned, path);
    }
    if (tracker.follows_growth()) [[unlikely]] {
      const InTracer in_tracer(tracker);  // only then does it take a lock
      tracker.settle_as_released(retired, row.kind);
    } else {
      tracker.settle_as_released(retired, row.kind);
    }
    tracker.count_call(row);
    return returned.value;
  }

  [[gnu::noinline]] static std::uint64_t use(Tracker& tracker, std::uint64_t* words, const Function& row, Route route,
                                             Path path) {
    const auto is_sound = [&](Kind kind, std::uint64_t value) { return if_sound(tracker, kind, value) != nullptr; };
    const bool is_programs_command = command_of(row).action != Action::none && !tracker.sycl().works_for_itself(words);
    if (!tracker.recorder().policy.check_uses || is_programs_command || !all_used_handles(row, words, is_sound)) {
      return path.take_general_way(words, row, route);
    }
    return forward(tracker, words, row, route, path).value;
  }
};

}  // namespace zeleak::tracking
