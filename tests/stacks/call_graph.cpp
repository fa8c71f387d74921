#include "call_graph.hpp"

#include <alloca.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdlib>

namespace {

using Steps = std::span<const Step>;

// After a call it rules out a tail call, and it keeps `memory` in the frame without writing to it: what earlier calls
// left there looks just like a frame, which is what could mislead the cache.
void keep(const void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

template <std::size_t kBytes, std::size_t kAlignment>
[[gnu::noinline]] void fixed(Steps rest, Checker& checker, std::size_t /*size*/) {
  alignas(kAlignment) std::array<char, kBytes> local;
  descend(rest, checker);
  keep(&local);
}

template <std::size_t kAlignment>
[[gnu::noinline]] void variable(Steps rest, Checker& checker, std::size_t size) {
  alignas(kAlignment) char local = 0;
  keep(alloca(16 + 48 * size));
  descend(rest, checker);
  keep(&local);
}

[[gnu::noinline]] void recursive(Steps rest, Checker& checker, std::size_t size) {
  size == 0 ? descend(rest, checker) : recursive(rest, checker, size - 1);
  keep(nullptr);
}

[[gnu::noinline]] void data_in_rbp(Steps rest, Checker& checker, std::size_t /*size*/) {
  // More values live across the call than there are other registers to keep them in.
  std::size_t a = checker.checked, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5;
  asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
  descend(rest, checker);
  asm volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
}

[[gnu::noinline]] void frame_pointer(Steps rest, Checker& checker, std::size_t /*size*/) {
  descend(rest, checker);
  keep(__builtin_frame_address(0));
}

[[gnu::noinline]] void tail_call(Steps rest, Checker& checker, std::size_t /*size*/) { descend(rest, checker); }

// Unmapped after use, so that a cache that still trusted it would crash. Later ones reuse its addresses.
class OtherStack {
 public:
  explicit OtherStack(std::size_t size)
      : bytes((128 + 32 * size) << 10),
        memory(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {}
  OtherStack(const OtherStack&) = delete;
  OtherStack& operator=(const OtherStack&) = delete;
  ~OtherStack() { munmap(memory, bytes); }

  std::size_t bytes;
  void* memory;
};

thread_local Steps pending_steps;
thread_local Checker* pending_checker = nullptr;

void resume() {
  descend(pending_steps, *pending_checker);
  keep(nullptr);
}

[[gnu::noinline]] void fiber(Steps rest, Checker& checker, std::size_t size) {
  const OtherStack stack(size);
  ucontext_t outer{};
  ucontext_t inner{};
  getcontext(&inner);
  inner.uc_stack = {stack.memory, 0, stack.bytes};
  inner.uc_link = &outer;
  makecontext(&inner, resume, 0);
  pending_steps = rest;
  pending_checker = &checker;
  swapcontext(&outer, &inner);
}

[[gnu::noinline]] void signal_on_alternate_stack(Steps rest, Checker& checker, std::size_t size) {
  const OtherStack stack(size);
  const stack_t alternate{stack.memory, 0, stack.bytes};
  stack_t previous{};
  const bool switched = sigaltstack(&alternate, &previous) == 0;  // a handler's own handler stays on its stack
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { resume(); };
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  pending_steps = rest;
  pending_checker = &checker;
  std::raise(SIGUSR1);
  if (switched) sigaltstack(&previous, nullptr);
}

// In the order of Shape.
constexpr std::array kFrames = {fixed<8, 8>,
                                fixed<200, 8>,
                                recursive,
                                data_in_rbp,
                                frame_pointer,
                                tail_call,
                                variable<8>,
                                fixed<64, 64>,
                                variable<64>,
                                fiber,
                                signal_on_alternate_stack};

}  // namespace

void descend(Steps steps, Checker& checker) {
  if (steps.empty()) return checker.check();
  kFrames.at(static_cast<std::size_t>(steps.front().shape))(steps.subspan(1), checker, steps.front().size);
}
