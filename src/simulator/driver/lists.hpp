// Command lists, for the files that append to them. All here needs the lock.
#pragma once

#include "simulator/driver/entry.hpp"
#include "simulator/schedule/streams.hpp"

namespace zesim {

struct List {
  static constexpr std::string_view kKind = "command_list";
  ze_context_handle_t context = nullptr;
  ze_device_handle_t device = nullptr;
  std::shared_ptr<Stream> stream;  // of an immediate list
  std::vector<Command> commands;   // of a regular one
  bool is_in_order = false;        // of a regular one
  void* graph = nullptr;           // that it is capturing into; null if the driver is to make one
};

// The last three arguments of most appends.
struct Ordering {
  ze_event_handle_t signal = nullptr;
  std::uint32_t wait_count = 0;
  ze_event_handle_t* waits = nullptr;
  bool is_barrier = false;
};

ze_result_t append(ze_command_list_handle_t list, const Ordering& ordering, std::function<ze_result_t()> action = {});

// Whether the list is immediate, and has nothing to wait for. Most commands are such, and then need no record.
bool can_run_now(ze_command_list_handle_t list, const Ordering& ordering);
ze_result_t signal_completion(ze_event_handle_t event);

// For an action that cannot fail, and keeps the lock.
template <class Action>
ze_result_t append_work(ze_command_list_handle_t list, const Ordering& ordering, Action action) {
  if (can_run_now(list, ordering)) {
    action();
    return signal_completion(ordering.signal);
  }
  return append(list, ordering, [action = std::move(action)] {
    action();
    return kOk;
  });
}

}  // namespace zesim
