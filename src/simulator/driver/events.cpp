// Events and their pools, and the commands that do nothing but read or write them.
#include <span>

#include "simulator/checks/transfer.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/lists.hpp"

namespace zesim {
namespace {

constexpr std::uint32_t kCounterBasedPoolType = 0x20014;

using Blob = ze_ipc_event_pool_handle_t;  // every IPC handle is 64 bytes

ze_result_t create_event(std::string_view kind, const std::shared_ptr<EventPool>& pool, void* out) {
  // A counter-based event that stands for no command yet is complete.
  return create(kind, out,
                std::make_shared<Event>(Event{pool, std::make_shared<Signal>(Signal{pool->is_counter_based})}));
}

ze_result_t create_counter_based(void* out) {
  return create_event("event", std::make_shared<EventPool>(EventPool{.is_counter_based = true}), out);
}

ze_result_t open_counter_based(void* out) {
  return create_event("ipc_event", std::make_shared<EventPool>(EventPool{true, true}), out);
}

ze_result_t await_event(ze_event_handle_t handle, std::uint64_t timeout) {
  const Event& event = state_of<Event>(handle);
  return event.is_signalled() && !settings().checks_waits ? kOk : Event::await_end(event, timeout);
}

ze_result_t signal_now(ze_event_handle_t event) {
  state_of<Event>(event).signal->is_set = true;
  advance_streams();
  return kOk;
}

void reset(const Event& event) {
  if (!event.pool->is_counter_based) event.signal->is_set = false;
}

ze_kernel_timestamp_result_t timestamps_of(const Event& event) { return {event.signal->times, event.signal->times}; }

ze_result_t append_timestamps(ze_command_list_handle_t list, std::span<ze_event_handle_t> handles, void* to,
                              const std::size_t* offsets, const Ordering& ordering) {
  if (handles.data() == nullptr || to == nullptr) return kBadPointer;
  if (!std::ranges::all_of(handles, exists<ze_event_handle_t>)) return kBadHandle;
  std::vector<std::pair<std::shared_ptr<Event>, char*>> wanted;
  for (std::size_t i = 0; i < handles.size(); ++i) {
    const std::size_t offset = offsets == nullptr ? i * sizeof(ze_kernel_timestamp_result_t) : offsets[i];
    wanted.emplace_back(share<Event>(handles[i]), static_cast<char*>(to) + offset);
  }
  return append_work(list, ordering, [wanted, transfer = Transfer(channel::By::fill)] {
    for (const auto& [event, place] : wanted) transfer.write(place, timestamps_of(*event));
  });
}

void offer_pools() {
  OFFER(zeEventPoolCreate, [](auto, auto* description, auto count, auto* devices, auto* out) {
    if (description == nullptr) return kBadPointer;
    if (const ze_result_t result = check_all(count, devices); result != kOk) return result;
    return create(out, EventPool{.is_counter_based = chained<int>(description->pNext, kCounterBasedPoolType) != nullptr,
                                 .has_timestamps = (description->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) != 0});
  });
  DESTROYS(zeEventPoolDestroy, event_pool);
  OFFER(zeEventPoolGetIpcHandle, [](auto pool, auto* blob) {
    state_of<EventPool>(pool).is_shared = true;
    return answer(blob, {});
  });
  OFFER(zeEventPoolOpenIpcHandle, [](auto, auto, auto* out) {
    return create("ipc_event_pool", out, std::make_shared<EventPool>(EventPool{.is_shared = true}));
  });
  DESTROYS(zeEventPoolCloseIpcHandle, event_pool);
  offer("zeEventPoolPutIpcHandle", [](ze_context_handle_t, Blob) { return kOk; });
}

void offer_counter_based() {
  using Context = ze_context_handle_t;
  using Device = ze_device_handle_t;
  offer("zeEventCounterBasedCreate", [](Context, Device, void*, void* out) { return create_counter_based(out); });
  offer("zexCounterBasedEventCreate2", [](Context, Device, void*, void* out) { return create_counter_based(out); });
  offer("zexCounterBasedEventCreate",
        [](Context, Device, void*, void*, std::uint64_t, void*, void* out) { return create_counter_based(out); });
  offer("zeEventCounterBasedGetIpcHandle", [](ze_event_handle_t handle, Blob* blob) {
    const Event& event = state_of<Event>(handle);
    event.pool->is_exported = true;
    observe(event.signal->progress.clock);
    return answer(blob, {});
  });
  offer("zeEventCounterBasedOpenIpcHandle", [](Context, Blob, void* out) { return open_counter_based(out); });
  offer("zexCounterBasedEventOpenIpcHandle", [](Context, Blob, void* out) { return open_counter_based(out); });
  offer("zeEventCounterBasedCloseIpcHandle", [](ze_event_handle_t event) { return destroy("event", event); });
  offer("zexCounterBasedEventCloseIpcHandle", [](ze_event_handle_t event) { return destroy("event", event); });
}

void offer_appends() {
  OFFER(zeCommandListAppendSignalEvent,
        [](auto list, auto event) { return event == nullptr ? kBadHandle : append(list, {event}); });
  OFFER(zeCommandListAppendWaitOnEvents, [](auto list, auto count, auto* events) {
    return append(list, {nullptr, count, events});
  });
  OFFER(zeCommandListAppendEventReset, [](auto list, auto handle) {
    return handle == nullptr
               ? kBadHandle
               : append_work(list, {.is_barrier = true}, [event = share<Event>(handle)] { reset(*event); });
  });
  OFFER(zeCommandListAppendWriteGlobalTimestamp, [](auto list, std::uint64_t* to, auto... ordering) {
    return to == nullptr ? kBadPointer
                         : append_work(list, {ordering..., true}, [to, transfer = Transfer(channel::By::fill)] {
                             transfer.write(to, nanoseconds_now());
                           });
  });
  OFFER(zeCommandListAppendQueryKernelTimestamps,
        [](auto list, auto count, auto* events, auto* to, auto* offsets, auto... ordering) {
          return append_timestamps(list, {events, count}, to, offsets, {ordering...});
        });
}

}  // namespace

void offer_events() {
  offer_pools();
  offer_counter_based();
  offer_appends();
  OFFER(zeEventCreate, [](auto pool, auto, auto* out) { return create_event("event", share<EventPool>(pool), out); });
  DESTROYS(zeEventDestroy, event);
  OFFER(zeEventHostSignal, signal_now);
  OFFER(zeEventHostSynchronize, await_event);
  OFFER(zeEventQueryStatus, [](auto event) { return await_event(event, 0); });
  OFFER(zeEventHostReset, [](auto event) {
    reset(state_of<Event>(event));
    return kOk;
  });
  OFFER(zeEventQueryKernelTimestamp, [](auto handle, auto* times) {
    const Event& event = state_of<Event>(handle);
    if (event.is_signalled()) observe(event.signal->progress.clock);
    return event.is_signalled() ? answer(times, timestamps_of(event)) : ZE_RESULT_NOT_READY;
  });
}

}  // namespace zesim
