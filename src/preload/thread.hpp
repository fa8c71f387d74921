// What one thread keeps for itself, so that the common call writes no cache line that all threads share.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "preload/call.hpp"
#include "preload/recorder.hpp"
#include "preload/tracer.hpp"
#include "stack/stack_cache.hpp"

namespace zeleak::preload {

// Marks the thread as being inside the tracer, where it may hold a lock that a signal handler's call would wait for.
class Busy {
 public:
  Busy() : was_busy_(std::exchange(busy_, true)) { std::atomic_signal_fence(std::memory_order_seq_cst); }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    busy_ = was_busy_;
  }

  [[nodiscard]] bool is_reentry() const { return was_busy_; }

 private:
  // Initial-exec, here and elsewhere: the other models may allocate, and call into the dynamic linker.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool busy_ = false;
  bool was_busy_;
};

class Thread {
 public:
  // Starts the tracer if need be. Null if nothing can be recorded.
  static Thread* current() noexcept { return own_ != nullptr && own_->is_of_this_process() ? own_ : start(); }

  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  [[nodiscard]] bool is_of_this_process() const { return &tracer_ == Tracer::running(); }
  [[nodiscard]] Tracer& tracer() const { return tracer_; }
  [[nodiscard]] Recorder& recorder() const { return recorder_; }
  [[nodiscard]] ledger::Counters& counters() const { return counters_; }
  [[nodiscard]] bool numbers_calls() const { return numbers_calls_; }

  // 0 if the stack cannot be stored: the object must still go on record, or come off it.
  ledger::Ref stack_of(const Call& call) noexcept {
    try {
      return stacks_.capture(call.origin());
    } catch (const std::exception& error) {
      note_gap(error.what());
      return 0;
    }
  }

  // The last object that this thread looked up by such a value. It may have gone since.
  struct Recent {
    std::uint64_t value = 0;
    Kind family{};
    Known known;
  };
  Recent& recent(std::uint64_t value) { return recent_[(value * 0x9e3779b97f4a7c15) >> (64 - kRecentBits)]; }

  // The real function behind an export that has none for all callers.
  void* target_for(FunctionId function, std::uintptr_t caller);

 private:
  static constexpr int kRecentBits = 8;

  Thread(Tracer& tracer, Recorder& recorder);
  ~Thread() = default;
  static Thread* start() noexcept;
  static void end(void* thread);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Thread* own_ = nullptr;

  Tracer& tracer_;
  Recorder& recorder_;
  ledger::Counters& counters_;
  bool numbers_calls_;
  stack::StackCache stacks_;
  std::array<Recent, 1 << kRecentBits> recent_{};
  stack::UnloadWatch unloads_;
  std::map<std::pair<FunctionId, std::uintptr_t>, void*> targets_;
};

// Records that a call went unseen because its thread was busy. Takes no lock. Returns null, for want of a Thread.
Thread* note_reentry() noexcept;

}  // namespace zeleak::preload
