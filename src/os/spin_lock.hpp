#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "arch/x86_64/machine.hpp"

namespace zeleak::os {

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
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void contend() {
    Backoff backoff;
    while (held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire)) backoff.wait();
  }

  std::atomic<bool> held_ = false;
};

}  // namespace zeleak::os
