#include "simulator/checks/host_accesses.hpp"

#include <ucontext.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "simulator/checks/missing_waits.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/core/settings.hpp"
#include "simulator/memory/checked_memory.hpp"

namespace zesim {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

// A handler that the program installs over ours may pass a fault back to ours. So each time that we get in front again
// it is with another function, which knows the one that it has displaced. Otherwise the two would call each other for
// ever.
constexpr std::size_t kLevels = 16;
std::array<struct sigaction, kLevels> displaced;
std::size_t levels_used = 0;

void set_on_alternate_stack(bool is_on) {
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  current.sa_flags = is_on ? current.sa_flags | SA_ONSTACK : current.sa_flags & ~SA_ONSTACK;
  sigaction(SIGSEGV, &current, nullptr);
}

// False if the fault is not ours.
bool handle(const siginfo_t& info, ucontext_t& context) {
  const std::uintptr_t address = address_of(info.si_addr);
  const auto extent = info.si_code == SEGV_ACCERR ? checked_memory().extents.around(address) : std::nullopt;
  if (!extent) return false;
  const bool is_live_for_host = !extent->is_freed && extent->shift == 0;
  if (is_live_for_host && !settings().checks_waits) return false;

  // An alternate stack is too small for the tracer. The instruction faults again, and then on the thread's own stack.
  static std::atomic<bool> has_left_alternate_stack = false;
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  const bool was_on_it =
      static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RSP]) - address_of(stack.ss_sp) < stack.ss_size;
  if ((stack.ss_flags & SS_ONSTACK) != 0 && !was_on_it) {
    set_on_alternate_stack(false);
    has_left_alternate_stack = true;
    return true;
  }
  if (has_left_alternate_stack.exchange(false)) set_on_alternate_stack(true);

  constexpr greg_t kWriteBit = 2;  // in the processor's error code of a page fault
  const bool is_write = (context.uc_mcontext.gregs[REG_ERR] & kWriteBit) != 0;
  if (is_live_for_host) {
    const bool is_ours = missing_waits().host_touches(address, is_write, &context);
    tracer().announce();
    return is_ours;
  }
  const auto problem = extent->is_freed ? channel::Problem::freed : channel::Problem::device_memory;
  tracer().report({.access = {problem, channel::By::host, is_write, address, 0, extent->begin, extent->size},
                   .signal_context = &context});
  tracer().announce();
  checked_memory().open(address, *extent);
  return true;
}

void pass_on(const struct sigaction& theirs, siginfo_t* info, void* context) {
  const bool is_function = theirs.sa_handler != SIG_DFL && theirs.sa_handler != SIG_IGN;
  const bool was_sent = info->si_code <= 0;
  if (theirs.sa_handler == SIG_IGN && was_sent) return;
  if (!is_function || (static_cast<unsigned>(theirs.sa_flags) & SA_RESETHAND) != 0) std::signal(SIGSEGV, SIG_DFL);
  if (is_function) {
    (theirs.sa_flags & SA_SIGINFO) != 0 ? theirs.sa_sigaction(SIGSEGV, info, context) : theirs.sa_handler(SIGSEGV);
  } else if (was_sent) {
    std::raise(SIGSEGV);  // a true fault comes again by itself
  }
}

template <std::size_t kLevel>
void on_fault(int /*signal*/, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool is_ours = handle(*info, *static_cast<ucontext_t*>(context));
  errno = saved_errno;
  if (!is_ours) pass_on(displaced[kLevel], info, context);
}

constexpr auto kHandlers = []<std::size_t... kLevel>(std::index_sequence<kLevel...>) {
  return std::array<Handler, kLevels>{on_fault<kLevel>...};
}
(std::make_index_sequence<kLevels>());

}  // namespace

void watch_host_accesses() {
  if (!settings().checks_accesses) return;
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  if (std::ranges::count(kHandlers, current.sa_sigaction) != 0) return;
  std::size_t level = 0;
  while (level < levels_used && displaced[level].sa_sigaction != current.sa_sigaction) ++level;
  if (level == kLevels) return;
  levels_used = std::max(levels_used, level + 1);
  displaced[level] = current;
  // With its mask and flags, the program's handler runs as if the kernel had called it.
  current.sa_sigaction = kHandlers[level];
  current.sa_flags = static_cast<int>(static_cast<unsigned>(current.sa_flags) & ~SA_RESETHAND) | SA_SIGINFO;
  sigaction(SIGSEGV, &current, nullptr);
}

}  // namespace zesim
