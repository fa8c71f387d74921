// Every intercepted call passes through zeleak_dispatch, which forwards it exactly once.
//
// This file is compiled without exceptions, so its frames have no landing pads. What a callback throws, and a thread's
// cancellation, then unwind through them with the program's own unwinder, and never meet our private copy of libgcc.
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "api/rows.hpp"
#include "preload/entry/interception.hpp"
#include "tracking/level_zero/fast_path.hpp"
#include "tracking/level_zero/injection.hpp"

namespace zeleak::preload {
namespace {

using tracking::Call;
using tracking::EnclosingCall;
using W = std::uint64_t;

// Makes the call in `words`, as a part of the one that is on record, so that it is not recorded itself.
W call_unseen(Thread& thread, W* words, const Function& row, Route route, void* target) {
  const auto forward = [&] { return arch::call(target, row.stack_words, words); };
  return thread.calls().inside(EnclosingCall::of(words, row, route), forward).value;
}

// A real build leaves a real log. Its module goes into a private slot, and is destroyed.
[[gnu::noinline]] W fail(Thread& thread, const Call& call, Route route, void* target) {
  const auto error = static_cast<W>(tracking::injected_error(call.row));
  if (!tracking::fails_after_forwarding(call.row)) return error;
  W built = 0;
  std::array<W, arch::kRegisterWords> words{};  // a build or link has no argument on the stack
  std::memcpy(words.data(), call.words, sizeof words);
  if (call.row.subject != kNoWord && call.words[call.row.subject] != 0) {
    words[static_cast<std::uint8_t>(call.row.subject)] = reinterpret_cast<std::uintptr_t>(&built);
  }
  const W returned = call_unseen(thread, words.data(), call.row, route, target);
  if (result_in(returned) != Result::success) return returned;
  if (void* destroy = built != 0 ? module_destroyer() : nullptr) {
    words.front() = built;
    call_unseen(thread, words.data(), row_of(FunctionId::zeModuleDestroy), route, destroy);
  }
  return error;
}

W finish_call(Thread& thread, Call& call, const void* target) {
  const int saved_errno = errno;
  after_forwarding(thread, call, target);
  errno = saved_errno;
  return call.returned;
}

[[gnu::always_inline]] inline bool is_repeat(Thread* thread, const W* words, const Function& row, Route route) {
  return thread != nullptr && thread->calls().is_repeat(words, row, route);
}

[[gnu::noinline]] W slow_path(W* words, const Function& row, Route route) {
  const int saved_errno = errno;
  Call call(words, row);
  void* target = target_of(route);
  if (target == nullptr || row.role == Role::init) target = find_target(call, route);
  Thread* thread = is_repeat(Thread::own(), words, row, route) ? nullptr : before_forwarding(call, route);
  errno = saved_errno;
  if (thread == nullptr) return arch::call(target, row.stack_words, words);

  const tracking::Returned returned = thread->calls().inside(EnclosingCall::of(words, row, route), [&] {
    return call.fails ? fail(*thread, call, route, target) : call_onward(route, target, row.stack_words, words);
  });
  call.returned = returned.value;
  call.nested_acquire = returned.nested;
  return finish_call(*thread, call, target);
}

// As tracking/level_zero/fast_path.hpp describes it.
struct RealPath {
  void* target;

  [[gnu::always_inline]] W forward(const W* words, const Function& row, Route route) const {
    return call_onward(route, target, row.stack_words, words);
  }
  static W take_slow_path(W* words, const Function& row, Route route) { return slow_path(words, row, route); }
  W finish(tracking::ThreadState& thread, Call& call) const {
    return finish_call(static_cast<Thread&>(thread), call, target);
  }
  static bool is_in_same_process(const tracking::ThreadState& thread) {
    return static_cast<const Thread&>(thread).is_of_this_process();
  }
};

using FastPath = tracking::FastPath<RealPath>;

[[gnu::noinline]] W fast_path(Thread& thread, W* words, const Function& row, Route route, void* target) {
  return FastPath::take(thread, words, row, route, {target});
}

[[gnu::noinline]] W any_call(W* words, Route route, Binding binding) {
  Thread* thread = Thread::own();
  void* target = binding.target();
  if (target == nullptr || thread == nullptr) return slow_path(words, function_of(route), route);
  const Function& row = kCatalogue[binding.index()];
  if (!thread->calls().empty() && thread->calls().is_repeat(words, row, route)) {
    note_repeat(thread->calls().innermost_route(), route);
    return arch::call(target, row.stack_words, words);
  }
  if (!row.is_plain || !thread->may_take_fast_path()) return slow_path(words, row, route);
  return fast_path(*thread, words, row, route, target);
}

// The same for an outermost create or release, compiled with its row as a constant.
template <std::size_t kIndex>
W plain_call(W* words, Route route, Binding binding) {
  static constexpr Function kRow = row_words::kRows[kIndex];
  Thread* thread = Thread::own();
  if (binding.target() == nullptr || thread == nullptr || !thread->calls().empty() || !thread->may_take_fast_path())
      [[unlikely]] {
    return any_call(words, route, binding);
  }
  return FastPath::take(*thread, words, kRow, route, {binding.target()});
}

template <std::size_t kIndex>
constexpr auto way_for() {
  if constexpr (row_words::kRows[kIndex].is_plain) {
    return &plain_call<kIndex>;
  } else {
    return &any_call;
  }
}
constexpr auto kWays = []<std::size_t... kIndex>(std::index_sequence<kIndex...> /*rows*/) {
  return std::array{way_for<kIndex>()...};
}
(std::make_index_sequence<kLifetimeFunctionCount>());

}  // namespace

extern "C" [[gnu::used]] W zeleak_dispatch(W* words, Route route) {
  const Binding binding = binding_of(route);
  return binding.index() < kWays.size() ? kWays[binding.index()](words, route, binding)
                                        : any_call(words, route, binding);
}

}  // namespace zeleak::preload
