// Every intercepted call passes through zeleak_dispatch, which forwards it exactly once.
//
// This file is compiled without exceptions, so its frames have no landing pads. What a callback throws, and a thread's
// cancellation, then unwind through them with the program's own unwinder, and never meet our private copy of libgcc.
#include <array>
#include <cerrno>
#include <cstring>

#include "preload/call.hpp"
#include "preload/injection.hpp"
#include "preload/interception.hpp"
#include "preload/shortcuts.hpp"

namespace zeleak::preload {
namespace {

using W = std::uint64_t;

// A call can come by several routes in turn: an export, another tool's dlsym, the loader's table. It is recorded on
// the first. Callbacks make real calls inside a call too, so only the very same request counts as the same call.
struct Flight {
  const W* words = nullptr;  // never followed, since an exception or longjmp can leave it stale
  const Function* row = nullptr;
  W key = 0;
  Route route = 0;
  std::uint32_t nested = 0;  // the same request, about another object, came and went inside this one
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Flight flight;

// A tool in between may turn one create or destroy into another of the same family.
[[gnu::always_inline]] inline bool is_same_request(const Function& one, const Function& other) {
  // A call that can record neither an object nor an error does no harm when it is handled twice.
  if (&one == &other) return one.role <= Role::release || one.used_handles != 0;
  return one.role == other.role && one.role <= Role::release && family_of(one.kind) == family_of(other.kind);
}

// The stack grows down, and one call never takes one route twice: both tell a repeat from a stale flight.
[[gnu::always_inline]] inline bool is_repeat(const W* words, Route route, const Function& row) {
  return words < flight.words && flight.key == words[row.key] && flight.route != route &&
         is_same_request(*flight.row, row);
}

struct Landing {
  W returned;
  bool nested;
};

template <class Forward>
[[gnu::always_inline]] inline Landing fly(const W* words, Route route, const Function& row, Forward forward) {
  const Flight outer = flight;
  flight = {words, &row, words[row.key], route, 0};
  const W returned = forward();
  const bool nested = flight.nested != 0;
  flight = outer;
  if (outer.row != nullptr && is_same_request(*outer.row, row)) flight.nested = 1;
  return {returned, nested};
}

// With all six registers taken, a struct by value lands exactly where the stack arguments belong.
template <Word kStackWords>
[[gnu::noinline]] W forward_with_stack(void* target, const Function& row, const W* w) {
  if constexpr (kStackWords > 1) {
    if (row.stack_words < kStackWords) return forward_with_stack<kStackWords - 1>(target, row, w);
  }
  std::array<W, kStackWords> rest;
  std::memcpy(rest.data(), w + kFirstStackWord, sizeof rest);
  return reinterpret_cast<W (*)(W, W, W, W, W, W, decltype(rest))>(target)(w[0], w[1], w[2], w[3], w[4], w[5], rest);
}

// A function ignores the registers that it has no arguments in.
[[gnu::always_inline]] inline W forward(void* target, const Function& row, const W* w) {
  if (row.stack_words != 0) return forward_with_stack<kMaxStackWords>(target, row, w);
  return reinterpret_cast<W (*)(W, W, W, W, W, W)>(target)(w[0], w[1], w[2], w[3], w[4], w[5]);
}

[[gnu::always_inline]] inline W forward(const Call& call) { return forward(call.target, call.row, call.words); }

// A real build leaves a real log. Its module goes into a private slot and is destroyed, unseen by our inner routes.
[[gnu::noinline]] W fail(Call& call) {
  const auto error = static_cast<W>(injected_error(call.row));
  if (!fails_after_forwarding(call.row)) return error;
  W built = 0;
  std::array<W, kRegisterWords> words{};  // a build or link has no argument on the stack
  std::memcpy(words.data(), call.words, sizeof words);
  if (call.row.subject != kNoWord && call.words[call.row.subject] != 0) {
    flight.key = words[static_cast<std::uint8_t>(call.row.subject)] = reinterpret_cast<std::uintptr_t>(&built);
  }
  call.returned = forward(call.target, call.row, words.data());
  if (!call.succeeded()) return call.returned;
  if (const auto destroy = built != 0 ? module_destroyer() : nullptr) {
    flight = {call.words, &row_of(FunctionId::zeModuleDestroy), built, call.route, 0};
    destroy(built);
  }
  return error;
}

W finish(Thread& thread, Call& call, Landing landing) {
  call.returned = landing.returned;
  call.nested_acquire = landing.nested;
  const int saved_errno = errno;
  after_forwarding(thread, call);
  errno = saved_errno;
  return call.returned;
}

// The whole way, which serves every call.
[[gnu::noinline]] W record(W* words, Route route, const Function& row) {
  const int saved_errno = errno;
  Call call(words, row, route, target_of(route));
  if (call.target == nullptr || row.role == Role::init) find_target(call);
  Thread* thread = is_repeat(words, route, row) ? nullptr : before_forwarding(call);
  errno = saved_errno;
  if (thread == nullptr) return forward(call);
  return finish(*thread, call, fly(words, route, row, [&] { return call.fails ? fail(call) : forward(call); }));
}

bool went_plainly(const Thread& thread, Landing landing) {
  return result_in(landing.returned) == Result::success && !landing.nested && thread.is_of_this_process();
}

[[gnu::noinline]] W acquire(W* words, Route route, const Function& row, void* target, Thread& thread) {
  const Known* known = in_good_order(thread, row.parent_kind, words[row.parent]);
  if (known == nullptr || words[row.subject] == 0) return record(words, route, row);
  const Known parent = *known;
  const Landing landing = fly(words, route, row, [&] { return forward(target, row, words); });
  if (!went_plainly(thread, landing)) [[unlikely]] {
    Call call(words, row, route, target);
    call.parent = parent;
    return finish(thread, call, landing);
  }
  record_plain_acquire(thread, row, words, parent);
  return landing.returned;
}

[[gnu::noinline]] W release(W* words, Route route, const Function& row, void* target, Thread& thread) {
  const ledger::Link retired = retire_for_plain_release(thread, row, words);
  if (!retired) return record(words, route, row);
  const Landing landing = fly(words, route, row, [&] { return forward(target, row, words); });
  if (!went_plainly(thread, landing)) [[unlikely]] {
    if (!thread.is_of_this_process()) return landing.returned;
    Call call(words, row, route, target);
    call.retired = {retired, row.kind, words[row.subject], 0, thread.objects().created_stack_of(retired)};
    return finish(thread, call, landing);
  }
  settle_plain_release(thread, row, retired);
  return landing.returned;
}

[[gnu::noinline]] W use(W* words, Route route, const Function& row, void* target, Thread& thread) {
  const auto is_fine = [&](Kind kind, W value) { return in_good_order(thread, kind, value) != nullptr; };
  if (!thread.tracer().options().check_uses || !all_used_handles(row, words, is_fine)) return record(words, route, row);
  return fly(words, route, row, [&] { return forward(target, row, words); }).returned;
}

}  // namespace

extern "C" [[gnu::used]] W zeleak_dispatch(W* words, Route route) {
  const auto [function, target] = binding_of(route);
  if (target == nullptr) return record(words, route, function_of(route));
  const Function& row = *function;
  if (is_repeat(words, route, row)) return forward(target, row, words);
  Thread* thread = row.is_plain ? Thread::for_shortcuts() : nullptr;
  if (thread == nullptr) return record(words, route, row);
  if (row.role == Role::acquire) return acquire(words, route, row, target, *thread);
  return row.role == Role::release ? release(words, route, row, target, *thread)
                                   : use(words, route, row, target, *thread);
}

}  // namespace zeleak::preload
