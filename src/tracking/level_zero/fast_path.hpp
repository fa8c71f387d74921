// The fast path: the commonest calls, in a fraction of the instructions. It serves a plain row (api/row.hpp) about
// whose handles there is nothing to say. For any other call it hands over to the slow path (slow_path.hpp) before it
// has changed anything, or as soon as the driver's answer is unusual. It leaves errno alone.
//
// A `Path` is how the call goes on. It has:
//
//   uint64_t forward(words, row, route)          calls the real function
//   uint64_t take_slow_path(words, row, route)   does all of the call by the slow path
//   uint64_t finish(thread, call)                does the slow path's part that comes after forwarding
//   bool is_in_same_process(thread)              false if the real function forked, and this is the child
#pragma once

#include <cstdint>

#include "api/commands.hpp"
#include "tracking/checks/checks.hpp"
#include "tracking/core/busy.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// Inside the tracer, with errno put back at the end.
class InTracer {
 public:
  explicit InTracer(const ThreadState& thread) : error_number_(thread.error_number()), saved_(error_number_) {}
  InTracer(const InTracer&) = delete;
  InTracer& operator=(const InTracer&) = delete;
  ~InTracer() { error_number_ = saved_; }

 private:
  Busy busy_;
  int& error_number_;
  int saved_;
};

// Null unless the handle is sound: live and under a live parent, or never seen at all.
const LiveHandle* look_up_if_sound(ThreadState& thread, Kind family, std::uint64_t value) noexcept;
inline const LiveHandle* if_sound(ThreadState& thread, Kind family, std::uint64_t value) noexcept {
  const LiveHandle* handle = thread.cached(family, value);
  return handle != nullptr ? handle : look_up_if_sound(thread, family, value);
}

void insert_or_note_gap(ThreadState& thread, const ledger::Object& object) noexcept;

// After a successful create.
[[gnu::always_inline]] inline void record_plain_acquire(ThreadState& thread, const Function& row,
                                                        const std::uint64_t* words, const LiveHandle& parent) {
  const InTracer in_tracer(thread);
  ledger::Object object = thread.new_object(row, words, parent);
  object.value = *reinterpret_cast<const std::uint64_t*>(words[row.subject]);
  if (!thread.insert_in_place(object)) [[unlikely]] {
    insert_or_note_gap(thread, ledger::Object(object));  // a copy, so that the original can stay in registers
  }
  thread.count_call(row);
}

// Before a release. No link unless the object is sound, and no command in flight names it.
[[gnu::always_inline]] inline ledger::Link retire_for_plain_release(ThreadState& thread, const Function& row,
                                                                    const std::uint64_t* words) {
  const InTracer in_tracer(thread);
  LedgerWriter& writer = thread.writer();
  if (writer.has_commands.load(std::memory_order_relaxed) &&
      !writer.checks.release_if_idle(row.kind, words[row.subject])) {
    return {};
  }
  return thread.objects().retire_if_sound(row.kind, words[row.subject], thread.stack_of(words));
}

template <class Path>
class FastPath {
 public:
  // It is inlined whole, so that it is far shorter where the row is a constant.
  [[gnu::always_inline]] static std::uint64_t take(ThreadState& thread, std::uint64_t* words, const Function& row,
                                                   Route route, Path path) {
    switch (row.role) {
      case Role::acquire:
        return acquire(thread, words, row, route, path);
      case Role::release:
        return release(thread, words, row, route, path);
      default:
        return use(thread, words, row, route, path);
    }
  }

 private:
  [[gnu::always_inline]] static Returned forward(ThreadState& thread, const std::uint64_t* words, const Function& row,
                                                 Route route, Path path) {
    return thread.calls().inside(
        EnclosingCall::of(words, row, route),
        [ path, words, &row, route ]() __attribute__((always_inline)) { return path.forward(words, row, route); });
  }

  static bool is_usual(const ThreadState& thread, Returned returned, Path path) {
    return result_in(returned.value) == Result::success && !returned.nested && path.is_in_same_process(thread);
  }

  static std::uint64_t hand_over(ThreadState& thread, Call& call, Returned returned, Path path) {
    call.returned = returned.value;
    call.nested_acquire = returned.nested;
    return path.finish(thread, call);
  }

  [[gnu::noinline]] static std::uint64_t hand_over_acquire(ThreadState& thread, std::uint64_t* words,
                                                           const Function& row, const LiveHandle& parent,
                                                           Returned returned, Path path) {
    Call call(words, row);
    call.parent = parent;
    return hand_over(thread, call, returned, path);
  }

  [[gnu::noinline]] static std::uint64_t hand_over_release(ThreadState& thread, std::uint64_t* words,
                                                           const Function& row, ledger::Link retired, Returned returned,
                                                           Path path) {
    if (!path.is_in_same_process(thread)) return returned.value;  // the ledger is not mapped in the child
    Call call(words, row);
    call.retired = {retired, row.kind, words[row.subject], 0, thread.objects().created_stack_of(retired)};
    return hand_over(thread, call, returned, path);
  }

  [[gnu::always_inline]] static std::uint64_t acquire(ThreadState& thread, std::uint64_t* words, const Function& row,
                                                      Route route, Path path) {
    const LiveHandle* sound = if_sound(thread, row.parent_kind, words[row.parent]);
    if (sound == nullptr || words[row.subject] == 0) return path.take_slow_path(words, row, route);
    const LiveHandle parent = *sound;
    const Returned returned = forward(thread, words, row, route, path);
    if (!is_usual(thread, returned, path)) [[unlikely]] {
      return hand_over_acquire(thread, words, row, LiveHandle(parent), returned, path);
    }
    record_plain_acquire(thread, row, words, parent);
    return returned.value;
  }

  [[gnu::always_inline]] static std::uint64_t release(ThreadState& thread, std::uint64_t* words, const Function& row,
                                                      Route route, Path path) {
    const ledger::Link retired = retire_for_plain_release(thread, row, words);
    if (!retired) return path.take_slow_path(words, row, route);
    const Returned returned = forward(thread, words, row, route, path);
    if (!is_usual(thread, returned, path)) [[unlikely]] {
      return hand_over_release(thread, words, row, retired, returned, path);
    }
    if (thread.follows_growth()) {
      const InTracer in_tracer(thread);  // only then does it take a lock
      thread.settle_as_released(retired, row.kind);
    } else {
      thread.settle_as_released(retired, row.kind);
    }
    thread.count_call(row);
    return returned.value;
  }

  [[gnu::always_inline]] static std::uint64_t use(ThreadState& thread, std::uint64_t* words, const Function& row,
                                                  Route route, Path path) {
    const auto is_sound = [&](Kind kind, std::uint64_t value) { return if_sound(thread, kind, value) != nullptr; };
    const bool is_programs_command = command_of(row).action != Action::none && !thread.sycl().works_for_itself(words);
    if (!thread.writer().policy.check_uses || is_programs_command || !all_used_handles(row, words, is_sound)) {
      return path.take_slow_path(words, row, route);
    }
    return forward(thread, words, row, route, path).value;
  }
};

}  // namespace zeleak::tracking
