// Command lists, queues and fences: how work is recorded and submitted.
#include "simulator/driver/lists.hpp"

#include <span>

#include "simulator/checks/effects.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/driver/answers.hpp"

namespace zesim {
namespace {

struct Queue {
  static constexpr std::string_view kKind = "command_queue";
  std::shared_ptr<Stream> stream;
};

struct Fence : Event {
  static constexpr std::string_view kKind = "fence";
};

std::shared_ptr<Stream> stream_for(const ze_command_queue_desc_t* description) {
  constexpr std::uint32_t kInOrder = 2;  // the oldest headers lack this flag
  return std::make_shared<Stream>(description != nullptr && description->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
                                  description != nullptr && (description->flags & kInOrder) != 0);
}

Command command_for(const Ordering& ordering, std::function<ze_result_t()> action) {
  Command command{.action = std::move(action), .is_barrier = ordering.is_barrier};
  if (settings().checks_waits) command.origin = tracer().origin();
  for (auto* event : std::span(ordering.waits, ordering.wait_count)) command.waits.push_back(share<Event>(event));
  if (ordering.signal != nullptr) command.signals = share<Event>(ordering.signal);
  return command;
}

// The drivers run one list after the other. SYCL's queue, if there is one, is that of this call and not of the appends.
void add_lists(Stream& stream, std::span<ze_command_list_handle_t> lists) {
  for (auto* handle : lists) {
    const List& list = state_of<List>(handle);
    stream.add(command_for({}, {}));
    for (Command command : list.commands) {
      command.is_barrier |= list.is_in_order;
      command.origin = {command.origin.token};
      stream.add(std::move(command));
    }
  }
  stream.add(command_for({}, {}));
}

ze_result_t execute(ze_command_queue_handle_t queue, std::uint32_t count, ze_command_list_handle_t* lists,
                    ze_fence_handle_t fence) {
  if (const ze_result_t result = check_all(count, lists); result != kOk) return result;
  Stream& stream = *state_of<Queue>(queue).stream;
  add_lists(stream, {lists, count});
  if (fence != nullptr) stream.add({.signals = share<Fence>(fence)});
  return stream.submit();
}

ze_result_t append_lists(ze_command_list_handle_t list, std::uint32_t count, ze_command_list_handle_t* lists,
                         const Ordering& ordering) {
  const ze_result_t result = std::max(check_all(count, lists), check_all(ordering.wait_count, ordering.waits));
  if (result != kOk) return result;
  const auto& stream = state_of<List>(list).stream;
  if (!stream) return kBadArgument;
  stream->add(command_for({nullptr, ordering.wait_count, ordering.waits}, {}));
  add_lists(*stream, {lists, count});
  return append(list, {ordering.signal});
}

ze_result_t create_fence(ze_command_queue_handle_t /*queue*/, const ze_fence_desc_t* description,
                         ze_fence_handle_t* out) {
  const bool is_set = description != nullptr && (description->flags & ZE_FENCE_FLAG_SIGNALED) != 0;
  return create(out, Fence{{std::make_shared<EventPool>(), std::make_shared<Signal>(Signal{is_set})}});
}

ze_result_t await_fence(ze_fence_handle_t fence, std::uint64_t timeout) {
  return Event::await_end(state_of<Fence>(fence), timeout);
}

// The GPU driver waits for an immediate list's work before it resets or destroys it.
void observe_stream_of(ze_command_list_handle_t list) {
  if (const auto& stream = state_of<List>(list).stream) observe(stream->clock());
}

void offer_queues() {
  OFFER(zeCommandQueueCreate,
        [](auto, auto, auto* description, auto* out) { return create(out, Queue{stream_for(description)}); });
  OFFER(zeCommandQueueDestroy, [](auto queue) {
    observe(state_of<Queue>(queue).stream->clock());
    return destroy(Queue::kKind, queue);
  });
  OFFER(zeCommandQueueExecuteCommandLists, execute);
  OFFER(zeCommandQueueSynchronize,
        [](auto queue, auto timeout) { return state_of<Queue>(queue).stream->synchronize(timeout); });
  offer("zeDeviceSynchronize", [](ze_device_handle_t) { return await_all_streams(); });

  OFFER(zeFenceCreate, create_fence);
  DESTROYS(zeFenceDestroy, fence);
  OFFER(zeFenceHostSynchronize, await_fence);
  OFFER(zeFenceQueryStatus, [](auto fence) { return await_fence(fence, 0); });
  OFFER(zeFenceReset, [](auto fence) { return answer(&state_of<Fence>(fence).signal->is_set, false); });
}

void offer_queries() {
  using Handle = ze_command_list_handle_t;
  offer("zeCommandListIsImmediate",
        [](Handle list, ze_bool_t* out) { return answer<ze_bool_t>(out, state_of<List>(list).stream ? 1 : 0); });
  offer("zeCommandListGetContextHandle",
        [](Handle list, ze_context_handle_t* out) { return answer(out, state_of<List>(list).context); });
  offer("zeCommandListGetDeviceHandle",
        [](Handle list, ze_device_handle_t* out) { return answer(out, state_of<List>(list).device); });
  // A device has one group, of one queue.
  offer("zeCommandListGetOrdinal", [](Handle, std::uint32_t* out) { return answer(out, 0); });
  offer("zeCommandListImmediateGetIndex", [](Handle, std::uint32_t* out) { return answer(out, 0); });
  offer("zeCommandQueueGetOrdinal", [](ze_command_queue_handle_t, std::uint32_t* out) { return answer(out, 0); });
  offer("zeCommandQueueGetIndex", [](ze_command_queue_handle_t, std::uint32_t* out) { return answer(out, 0); });
}

}  // namespace

bool can_run_now(ze_command_list_handle_t list, const Ordering& ordering) {
  const auto& stream = state_of<List>(list).stream;
  return stream && stream->is_idle() && check_all(ordering.wait_count, ordering.waits) == kOk &&
         std::ranges::all_of(std::span(ordering.waits, ordering.wait_count),
                             [](auto* event) { return state_of<Event>(event).is_signalled(); });
}

ze_result_t signal_completion(ze_event_handle_t handle) {
  if (handle == nullptr) return kOk;
  auto& event = state_of<Event>(handle);
  const std::uint64_t now = event.pool->has_timestamps ? nanoseconds_now() : 0;
  *event.next_signal() = {true, {now, now + 1}};
  advance_streams();
  return kOk;
}

ze_result_t append(ze_command_list_handle_t list, const Ordering& ordering, std::function<ze_result_t()> action) {
  if (!action && can_run_now(list, ordering)) return signal_completion(ordering.signal);
  if (const ze_result_t result = check_all(ordering.wait_count, ordering.waits); result != kOk) return result;
  if (!action && ordering.signal == nullptr && ordering.wait_count == 0 && !settings().checks_waits) return kOk;
  List& state = state_of<List>(list);
  if (!state.stream) {
    state.commands.push_back(command_for(ordering, std::move(action)));
    return kOk;
  }
  state.stream->add(command_for(ordering, std::move(action)));
  return state.stream->submit();
}

void offer_lists() {
  using Handle = ze_command_list_handle_t;
  offer_queues();
  offer_queries();
  OFFER(zeCommandListCreate, [](auto context, auto device, auto* description, auto* out) {
    constexpr std::uint32_t kInOrder = 8;  // the oldest headers lack this flag
    return create(out, List{context, device, {}, {}, description != nullptr && (description->flags & kInOrder) != 0});
  });
  OFFER(zeCommandListCreateImmediate, [](auto context, auto device, auto* description, auto* out) {
    return create(out, List{context, device, stream_for(description)});
  });
  offer("zeCommandListCreateCloneExp", [](Handle list, Handle* out) { return create(out, state_of<List>(list)); });
  OFFER(zeCommandListDestroy, [](auto list) {
    observe_stream_of(list);
    return destroy(List::kKind, list);
  });
  OFFER(zeCommandListClose, succeed);
  OFFER(zeCommandListReset, [](auto list) {
    observe_stream_of(list);
    return answer(&state_of<List>(list).commands, {});
  });
  offer("zeCommandListHostSynchronize", [](Handle list, std::uint64_t timeout) {
    const auto& stream = state_of<List>(list).stream;
    return stream ? stream->synchronize(timeout) : kBadArgument;
  });

  OFFER(zeCommandListAppendBarrier, [](auto list, auto... ordering) { return append(list, {ordering...}); });
  OFFER(zeCommandListAppendMemoryRangesBarrier,
        [](auto list, auto, auto, auto, auto... ordering) { return append(list, {ordering...}); });
  offer("zeCommandListImmediateAppendCommandListsExp",
        [](Handle list, std::uint32_t count, Handle* lists, ze_event_handle_t signal, std::uint32_t wait_count,
           ze_event_handle_t* waits) {
          return append_lists(list, count, lists, {signal, wait_count, waits});
        });
  offer("zeCommandListImmediateAppendCommandListsWithParameters",
        [](Handle list, std::uint32_t count, Handle* lists, const void*, ze_event_handle_t signal,
           std::uint32_t wait_count, ze_event_handle_t* waits) {
          return append_lists(list, count, lists, {signal, wait_count, waits});
        });
  offer("zeCommandListAppendHostFunction", [](Handle list, void (*function)(void*), void* data, const void*,
                                              ze_event_handle_t signal, std::uint32_t count, ze_event_handle_t* waits) {
    if (function == nullptr) return kBadPointer;
    return append(list, {signal, count, waits, true}, [=] {
      if (Effects::current != nullptr) observe(Effects::current->clock);
      const Unlocked unlocked;
      function(data);
      return kOk;
    });
  });
}

}  // namespace zesim
