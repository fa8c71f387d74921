// The simulated driver's objects, and its own count of them. It shares no code with the tracer, so that tests can hold
// one against the other. All that is declared here needs the lock, which every entry point takes.
#pragma once

#include <level_zero/ze_api.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "simulator/core/immortal.hpp"

namespace zesim {

inline constexpr ze_result_t kOk = ZE_RESULT_SUCCESS;
inline constexpr ze_result_t kBadHandle = ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
inline constexpr ze_result_t kBadPointer = ZE_RESULT_ERROR_INVALID_NULL_POINTER;
inline constexpr ze_result_t kBadArgument = ZE_RESULT_ERROR_INVALID_ARGUMENT;
inline constexpr ze_result_t kUnsupported = ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;

// Holds the one lock that guards the whole driver, for a call of that function.
struct Entered {
  explicit Entered(std::string_view function);
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered();
};

// Lets other threads in, for work that is long or is the program's own. Any object may be gone afterwards.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  std::string_view function_;
};

// Whether any thread is inside an Unlocked.
bool has_unlocked_work();

// Lets other threads in until the condition holds, or gives ZE_RESULT_NOT_READY. UINT64_MAX is for ever.
ze_result_t await(const std::function<bool()>& condition, std::uint64_t nanoseconds);
void wake_waiters();

// The host and the devices have one clock.
inline std::uint64_t nanoseconds_now() {
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
}

// What is alive is counted by kind. A forked child counts only what it made itself, which `Tally` remembers.
struct Tally {
  std::int64_t* live = nullptr;
  unsigned generation = 0;
};
Tally count_up(std::string_view kind);
void count_down(const Tally& tally);

// The latest handle released is the next one handed out, whatever its kind. Work that is pending shares the state.
void* add_object(std::string_view kind, std::shared_ptr<void> state = nullptr);
// The driver's own: not counted, and never destroyed.
void* add_permanent(std::string_view kind, std::shared_ptr<void> state = nullptr);
// An IPC object counts as its ordinary twin, as on the GPU driver.
bool is_live(const void* handle, std::string_view kind);

// Current GPU drivers start every object with pointers to their dispatch tables, and the
// loader then calls through those and wraps nothing. ZESIM_DDI_HANDLES=1 has the simulator tell the loader so.
struct Cell {
  // The tables of an object that has been destroyed are marked invalid. It is defined with those tables.
  void set_live(bool is_live);

  const void* core = nullptr;
  const void* tools = nullptr;
  const void* sysman = nullptr;
  std::array<const void*, 5> rest{};
};

// What a handle points to.
struct Object : Cell {
  std::string_view kind;  // empty while the handle is free
  Tally tally;            // counts nothing if it is permanent
  std::shared_ptr<void> state;
};

// For a handle that is known to be live.
template <class State>
State& state_of(const void* handle) {
  return *static_cast<State*>(static_cast<const Object*>(handle)->state.get());
}
template <class State>
std::shared_ptr<State> share(const void* handle) {
  return std::static_pointer_cast<State>(static_cast<const Object*>(handle)->state);
}

// The error that ZESIM_FAIL asks of the current call, if any.
std::optional<ze_result_t> planned_failure(ze_result_t usual);

// Whole calls.
ze_result_t create(std::string_view kind, void* out, std::shared_ptr<void> state = nullptr);
ze_result_t destroy(std::string_view kind, void* handle);

template <class State>
ze_result_t create(void* out, State state) {
  return create(State::kKind, out, std::make_shared<State>(std::move(state)));
}

}  // namespace zesim
