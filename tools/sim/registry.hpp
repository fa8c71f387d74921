// The simulated driver's objects, and its own count of them. It shares no code with the tracer, so that tests can hold
// one against the other.
#pragma once

#include <level_zero/ze_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace zesim {

inline constexpr ze_result_t kOk = ZE_RESULT_SUCCESS;
inline constexpr ze_result_t kBadHandle = ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
inline constexpr ze_result_t kBadPointer = ZE_RESULT_ERROR_INVALID_NULL_POINTER;
inline constexpr ze_result_t kBadArgument = ZE_RESULT_ERROR_INVALID_ARGUMENT;

// One lock guards the whole driver. Every entry point that touches its state holds this.
[[nodiscard]] std::unique_lock<std::mutex> enter();

// A state with no destructor: destroy calls come after every one has run.
template <class T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

// What is alive is counted by kind. A forked child counts only what it made itself, which `Tally` remembers.
struct Tally {
  std::string_view kind;
  unsigned generation = 0;
};
Tally count_up(std::string_view kind);
void count_down(const Tally& tally);

struct Object {
  Tally tally;
  std::string text;  // a kernel's name, a log's text, a module's input
  std::vector<std::string> kernel_names;
  std::vector<std::function<void()>> commands;
  bool is_immediate = false;
  void* graph = nullptr;  // that a list is capturing into; null if the driver is to make one
};

// Handles are addresses that are never read. The latest one released is the next one handed out, whatever its kind.
void* add_object(std::string_view kind);
// Null unless it is a live object of that kind. An IPC object counts as its ordinary same_value, as on the GPU driver.
Object* find_object(const void* handle, std::string_view kind);
ze_result_t remove_object(void* handle, std::string_view kind);

// The error that ZESIM_FAIL asks of this call, if any.
std::optional<ze_result_t> planned_failure(std::string_view function, ze_result_t usual);

// Whole entry points, for the many objects that have no content.
ze_result_t create(std::string_view function, std::string_view kind, void* out);
ze_result_t destroy(std::string_view function, std::string_view kind, void* handle);

}  // namespace zesim
