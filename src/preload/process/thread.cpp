#include "preload/process/thread.hpp"

#include <pthread.h>

namespace zeleak::preload {
namespace {

// Unlike a thread_local's destructor, a key's runs again if a later destructor of the thread calls Level Zero.
pthread_key_t key;
bool have_key = false;
// glibc restarts a pthread_once that a fork cut short, which it cannot do for the guard of a static variable.
pthread_once_t key_once = PTHREAD_ONCE_INIT;

}  // namespace

Thread::Thread(Process& process)
    : ThreadState(*process.writer(), process.writer()->take_counters(this)),
      process_(process),
      takes_fast_path_(!process.writer()->policy.numbers_calls() && !process.log().wants(Log::Level::trace) &&
                       Process::sees_every_fork()),
      stacks_(process.options().num_callers, process.options().python, process.modules(), process.writer()->journal) {
  if (process.options().num_callers != 0) take_stacks_from(stacks_);
}

Thread* Thread::start(Process& process) noexcept try {
  pthread_once(&key_once, [] { have_key = pthread_key_create(&key, end) == 0; });
  // After a fork the parent's state is left as it is: a call that is under way may still refer to it.
  own_ = new Thread(process);
  if (have_key) pthread_setspecific(key, own_);
  return own_;
} catch (const std::exception& error) {
  process.writer()->journal.note_gap(error);
  return nullptr;
}

void Thread::end(void* thread) {
  const tracking::Busy busy;
  auto* ending = static_cast<Thread*>(thread);
  own_ = nullptr;
  if (ending->is_of_this_process()) {
    ending->trends().end_thread();
    ending->label().end_thread();
    ending->writer().give_back(ending->counters());
    ending->stacks_.end_thread();
  }
  delete ending;
}

}  // namespace zeleak::preload
