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

namespace zeleak::preload {
namespace {

// A call can come by several routes in turn: an export, another tool's dlsym, the loader's table. It is recorded on
// the first. Callbacks make real calls inside a call too, so only the very same request counts as the same call.
struct Flight {
  std::uint32_t request = 0;  // 0: none
  Route route = 0;
  std::uint64_t key = 0;
  const std::uint64_t* words = nullptr;
  bool nested_acquire = false;
};
// Holds no pointer that is followed, since an exception or longjmp can leave it stale.
[[gnu::tls_model("initial-exec")]] constinit thread_local Flight flight;

// A tool in between may turn one create or destroy into another of the same family.
std::uint32_t request_of(const Function& row) {
  const bool by_family = row.role == Role::acquire || row.role == Role::release;
  const std::size_t what = by_family ? index_of(family_of(row.kind)) : index_of(id_of(row));
  return static_cast<std::uint32_t>(what << 8 | (static_cast<std::size_t>(row.role) + 1));
}

// The other roles do no harm when they are handled twice.
bool counts_once(const Function& row) {
  return row.role == Role::acquire || row.role == Role::release || row.role == Role::use;
}

std::uint64_t key_of(const Function& row, const std::uint64_t* words) {
  if (row.subject != kNoWord) return words[row.subject];
  return words[row.log != kNoWord ? row.log : 0];
}

using W = std::uint64_t;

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
[[gnu::noinline]] std::uint64_t fail(Call& call) {
  const auto error = static_cast<std::uint64_t>(injected_error(call.row));
  if (!fails_after_forwarding(call.row)) return error;
  std::uint64_t built = 0;
  std::array<W, kRegisterWords> words{};  // a build or link has no argument on the stack
  std::memcpy(words.data(), call.words, sizeof words);
  if (call.row.subject != kNoWord && call.words[call.row.subject] != 0) {
    flight.key = words[static_cast<std::size_t>(call.row.subject)] = reinterpret_cast<std::uintptr_t>(&built);
  }
  call.returned = forward(call.target, call.row, words.data());
  if (!call.succeeded()) return call.returned;
  if (const auto destroy = built != 0 ? module_destroyer() : nullptr) {
    flight = {request_of(row_of(FunctionId::zeModuleDestroy)), call.route, built, call.words};
    destroy(built);
  }
  return error;
}

[[gnu::noinline]] std::uint64_t record(std::uint64_t* words, Route route, const Function& row, bool is_repeat) {
  int& error_number = errno;
  int saved_errno = error_number;
  Call call{.words = words, .row = row, .route = route, .target = target_of(route)};
  if (call.target == nullptr || row.role == Role::init) find_target(call);
  Thread* thread = is_repeat ? nullptr : before_forwarding(call);
  error_number = saved_errno;
  if (thread == nullptr) return forward(call);

  Flight outer = flight;
  const std::uint32_t request = request_of(row);
  flight = {request, route, key_of(row, words), words};
  call.returned = call.fails ? fail(call) : forward(call);
  call.nested_acquire = flight.nested_acquire;
  outer.nested_acquire = outer.nested_acquire || outer.request == request;
  flight = outer;

  saved_errno = error_number;
  after_forwarding(*thread, call);
  error_number = saved_errno;
  return call.returned;
}

}  // namespace

extern "C" [[gnu::used]] std::uint64_t zeleak_dispatch(std::uint64_t* words, Route route) {
  const Function& row = function_of(route);
  // The stack grows down, and one call never takes one route twice: both tell a repeat from a stale flight.
  const bool is_repeat = words < flight.words && flight.request == request_of(row) && flight.route != route &&
                         counts_once(row) && flight.key == key_of(row, words);
  void* target = target_of(route);
  return is_repeat && target != nullptr ? forward(target, row, words) : record(words, route, row, is_repeat);
}

}  // namespace zeleak::preload
