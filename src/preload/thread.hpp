// What one thread keeps for itself, so that the common call writes no cache line that all threads share.
#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <map>
#include <utility>

#include "os/hash.hpp"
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
  static bool now() { return busy_; }

 private:
  // Initial-exec, here and elsewhere: the other models may allocate, and call into the dynamic linker.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool busy_ = false;
  bool was_busy_;
};

class Thread {
 public:
  // Starts the tracer if need be. Null if nothing can be recorded.
  static Thread* current() noexcept {
    return own_ != nullptr && &own_->tracer_ == Tracer::of_this_process() ? own_ : start();
  }

  // Null unless the thread has started, is not inside the tracer, and neither logs nor numbers its calls.
  static Thread* for_shortcuts() noexcept {
    Thread* own = own_;
    return own != nullptr && own->takes_shortcuts_ && own->is_of_this_process() && !Busy::now() ? own : nullptr;
  }

  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  [[nodiscard]] bool is_of_this_process() const { return &tracer_ == Tracer::running(); }
  [[nodiscard]] Tracer& tracer() const { return tracer_; }
  [[nodiscard]] Recorder& recorder() const { return recorder_; }
  [[nodiscard]] ledger::Objects& objects() const { return recorder_.objects; }
  [[nodiscard]] int& error_number() const { return error_number_; }
  [[nodiscard]] ledger::Counters& counters() const { return counters_; }
  [[nodiscard]] bool numbers_calls() const { return numbers_calls_; }

  // 0 if the stack cannot be stored: the object must still go on record, or come off it.
  ledger::Ref stack_of(stack::Origin origin) noexcept { return stacks_.depth() == 0 ? 0 : capture(origin); }

  // Puts an object on record and counts it. Says whether it is a new one.
  [[gnu::always_inline]] bool insert(const ledger::Object& object, ledger::Objects::Twin twin) {
    const ledger::Objects::Insertion insertion = objects().insert(object, twin);
    if (insertion.created) ++counters_.created[index_of(object.kind)];
    if (insertion.replaced) ++counters_.destroyed[index_of(insertion.replaced_kind)];
    return insertion.created;
  }

  // An object that this thread has looked up before, if it and its parent are still live. Takes no lock and writes
  // nothing, so threads that share a parent share no dirty cache line.
  [[nodiscard]] const Known* vouch_for(Kind family, std::uint64_t value) const {
    const Recent& recent = recent_[place_of(value)];
    const auto now = [](std::uint32_t* word) { return ledger::shared(*word).load(std::memory_order_acquire); };
    const bool holds = recent.value == value && recent.family == family && value != 0 &&
                       now(recent.version) == recent.known.link.version &&
                       now(recent.parent_version) == recent.known.parent.version;
    return holds ? &recent.known : nullptr;
  }
  void remember(Kind family, std::uint64_t value, const Known& known) {
    recent_[place_of(value)] = {value, objects().version_word(known.link), objects().version_word(known.parent), known,
                                family};
  }

  // The real function behind an export that has none for all callers.
  void* target_for(FunctionId function, std::uintptr_t caller);

 private:
  struct Recent {
    std::uint64_t value = 0;
    std::uint32_t* version = nullptr;
    std::uint32_t* parent_version = nullptr;
    Known known;
    Kind family{};
  };
  static constexpr int kRecentBits = 10;
  static std::size_t place_of(std::uint64_t value) { return (value * os::kGoldenRatio) >> (64 - kRecentBits); }

  Thread(Tracer& tracer, Recorder& recorder);
  ~Thread() = default;
  static Thread* start() noexcept;
  static void end(void* thread);
  ledger::Ref capture(stack::Origin origin) noexcept;

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Thread* own_ = nullptr;

  Tracer& tracer_;
  Recorder& recorder_;
  ledger::Counters& counters_;
  int& error_number_ = errno;
  bool numbers_calls_;
  bool takes_shortcuts_;
  stack::StackCache stacks_;
  std::array<Recent, 1 << kRecentBits> recent_{};
  stack::UnloadWatch unloads_;
  std::map<std::pair<FunctionId, std::uintptr_t>, void*> targets_;
};

}  // namespace zeleak::preload
