#include "preload/thread.hpp"

#include <pthread.h>

namespace zeleak::preload {
namespace {

// Unlike a thread_local's destructor, a key's runs again if a later destructor of the thread calls Level Zero.
pthread_key_t key;
bool have_key = false;
// glibc restarts a pthread_once that a fork cut short, which it cannot do for the guard of a static variable.
pthread_once_t key_once = PTHREAD_ONCE_INIT;

}  // namespace

Thread::Thread(Tracer& tracer, Recorder& recorder)
    : tracer_(tracer),
      recorder_(recorder),
      counters_(recorder.take_counters(this)),
      numbers_calls_(tracer.options().fail || tracer.learns_sites()),
      takes_shortcuts_(!numbers_calls_ && !tracer.log().wants(Log::Level::trace) && Tracer::sees_every_fork()),
      stacks_(tracer.options().num_callers, [&recorder](auto frames) { return recorder.intern_stack(frames); }) {}

Thread* Thread::start() noexcept try {
  Tracer* tracer = Tracer::start();
  if (tracer == nullptr || tracer->recorder() == nullptr) return nullptr;
  pthread_once(&key_once, [] { have_key = pthread_key_create(&key, end) == 0; });
  // After a fork the parent's state is left as it is: a call that is under way may still refer to it.
  own_ = new Thread(*tracer, *tracer->recorder());
  if (have_key) pthread_setspecific(key, own_);
  return own_;
} catch (const std::exception& error) {
  note_gap(error.what());
  return nullptr;
}

void Thread::end(void* thread) {
  const Busy busy;
  auto* ending = static_cast<Thread*>(thread);
  own_ = nullptr;
  if (ending->is_of_this_process()) ending->recorder_.give_back(ending->counters_);
  delete ending;
}

ledger::Ref Thread::capture(stack::Origin origin) noexcept try {
  return stacks_.capture(origin);
} catch (const std::exception& error) {
  note_gap(error.what());
  return 0;
}

void* Thread::target_for(FunctionId function, std::uintptr_t caller) {
  if (unloads_.saw_unload() || row_of(function).role == Role::init) targets_.clear();
  if (const auto known = targets_.find({function, caller}); known != targets_.end()) return known->second;
  void* target = resolve_export(function, caller);
  if (target != nullptr && target_of(static_cast<Route>(function)) == nullptr) targets_[{function, caller}] = target;
  return target;
}

}  // namespace zeleak::preload
