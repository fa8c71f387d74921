#include "preload/entry/life_cycle.hpp"

#include <pthread.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>

#include "arch/x86_64/stubs.hpp"
#include "linker/blind_spots.hpp"
#include "linker/loaded_objects.hpp"
#include "preload/exit/reporting.hpp"
#include "preload/process/startup.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*): the names are not ours
// What pthread_atfork calls (Linux Standard Base), without its stub at the far end of the library.
extern "C" int __register_atfork(void (*before)(), void (*in_parent)(), void (*in_child)(), void* library);

// In place of the C++ runtime's, which brings in a demangler whose tables every process would have to relocate.
namespace __gnu_cxx {
void __verbose_terminate_handler() { std::abort(); }
}  // namespace __gnu_cxx
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)

asm(ZELEAK_ENTRY(hidden, zeleak_note_exit, zeleak_on_exit));
extern "C" void zeleak_note_exit();

namespace zeleak::preload {
namespace {

// Start-up costs page faults more than anything else. So this is in a page that the dynamic linker has already
// written, and the functions that every process runs are marked cold, which puts them next to the constructors.
[[gnu::section(".data")]] pthread_once_t installed = PTHREAD_ONCE_INIT;

void in_child() {
  const int saved_errno = errno;
  linker::ListGuard::after_fork_in_child();
  inherited.has_forked.store(true, std::memory_order_relaxed);
  Process::leave_to_parent();
  errno = saved_errno;
}

[[gnu::cold]] void at_exit(int status, void* /*argument*/) {
  if (Process::running() == nullptr && !Process::failed_to_start()) return;
  if (inherited.has_sycl_context) zeleak_note_exit();
  report_at_exit(status);
}

[[gnu::cold]] void install() {
  remember_start();
  __register_atfork(linker::ListGuard::before_fork, linker::ListGuard::after_fork_in_parent, in_child, nullptr);
  // Registered before libc registers the running of destructors, so it runs after all of them. A handler from atexit
  // would belong to this library and run with its destructors, when runtimes have yet to free their caches.
  on_exit(at_exit, nullptr);
}

[[gnu::constructor]] void construct() {
  const int saved_errno = errno;
  pthread_once(&installed, install);
  errno = saved_errno;
}

// Libraries are still mapped here, and some are not by the time of the report.
[[gnu::destructor]] void destruct() {
  if (Process::running() == nullptr && linker::surely_has_no_level_zero()) return;
  inherited.shutdown_has_begun.store(true, std::memory_order_relaxed);
  note_blind_spots();
}

// Null if it has no ledger.
Process* recording_process() noexcept {
  Process* process = Process::of_this_process();
  if (process == nullptr) {
    pthread_once(&installed, install);  // a call may come before the constructor
    process = Process::start(check_baseline);
  }
  return process != nullptr && process->writer() != nullptr ? process : nullptr;
}

}  // namespace

// The frames above exit() never run their destructors, so the report must know whether there are any.
extern "C" [[gnu::used]] void zeleak_on_exit(const std::uint64_t* words) {
  const tracking::Busy busy;
  Thread* thread = busy.is_reentry() || Process::of_this_process() == nullptr ? nullptr : current_thread();
  if (thread != nullptr) thread->writer().region.header().exit_stack = thread->stack_of(words);
}

Thread* current_thread() noexcept {
  Process* process = recording_process();
  if (process == nullptr) return nullptr;
  Thread* own = Thread::own();
  return own != nullptr && &own->process() == process ? own : Thread::start(*process);
}

void note_gap(const std::exception& cause) noexcept {
  const tracking::Busy busy;
  if (Process* process = recording_process()) process->writer()->journal.note_gap(cause);
}

void note_blind_spots() noexcept {
  const int saved_errno = errno;
  try {
    for (const std::string& cause : linker::blind_spots()) note_gap(std::runtime_error(cause));
  } catch (const std::exception& error) {
    note_gap(error);
  }
  errno = saved_errno;
}

}  // namespace zeleak::preload
