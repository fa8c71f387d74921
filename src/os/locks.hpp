// The tracer's locks. A debug build counts those that a thread holds.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <ctime>
#include <mutex>

#include "arch/x86_64/machine.hpp"

namespace zeleak::os {

// A library's constructor calls Level Zero while it holds the dynamic linker's lock, and a new stack needs that lock.
// So a thread that took a stack under one of ours could deadlock.
class HeldLocks {
 public:
  static void expect_none() { assert(count_ == 0); }

  static void add([[maybe_unused]] int change) {
#ifndef NDEBUG
    count_ += change;
#endif
  }

 private:
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local int count_ = 0;
};

class Mutex {
 public:
  void lock() {
    mutex_.lock();
    HeldLocks::add(1);
  }
  void unlock() {
    HeldLocks::add(-1);
    mutex_.unlock();
  }

 private:
  std::mutex mutex_;
};

// Waits a little longer each time, and in the end sleeps: only sleeping lets a lower-priority thread run.
class Backoff {
 public:
  void wait() {
    constexpr int kSpins = 200;
    constexpr timespec kNap{0, 20'000};
    if (++tries_ < kSpins) {
      arch::pause();
    } else {
      syscall(SYS_nanosleep, &kNap, nullptr);  // nanosleep() itself is a cancellation point
    }
  }

 private:
  int tries_ = 0;
};

// For sections of a few dozen instructions. Releasing is a plain store, which halves the cost of a mutex.
class SpinLock {
 public:
  void lock() {
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      contend();
    }
    HeldLocks::add(1);
  }
  void unlock() {
    HeldLocks::add(-1);
    held_.store(false, std::memory_order_release);
  }

 private:
  [[gnu::noinline]] void contend() {
    Backoff backoff;
    while (held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire)) backoff.wait();
  }

  std::atomic<bool> held_ = false;
};

}  // namespace zeleak::os
