#pragma once

#include <atomic>
#include <utility>

namespace zeleak::tracking {

// Marks the thread as being inside the tracer, where it may hold a lock that a signal handler's call would wait for.
class Busy {
 public:
  // The fences keep the compiler from moving the tracer's work outside, where a handler would not know of it.
  Busy() : was_busy_(std::exchange(busy_, true)) { std::atomic_signal_fence(std::memory_order_seq_cst); }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    busy_ = was_busy_;
  }

  [[nodiscard]] bool is_reentry() const { return was_busy_; }
  static bool now() { return busy_; }

 private:
  // Initial-exec, here and elsewhere: the other models may allocate, and call into the dynamic linker.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool busy_ = false;
  bool was_busy_;
};

}  // namespace zeleak::tracking
