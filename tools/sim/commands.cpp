// Command lists. Copies and fills really happen: at once on an immediate list, otherwise when the list is executed.
// Kernels do not run, and nothing ever waits.
#include <level_zero/ze_ddi.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "answers.hpp"
#include "registry.hpp"
#include "tables.hpp"

namespace zesim {
namespace {

constexpr std::string_view kList = "command_list";

template <class Action>
ze_result_t with_list(const void* handle, Action action) {
  const auto lock = enter();
  Object* list = find_object(handle, kList);
  if (list != nullptr) action(*list);
  return list != nullptr ? kOk : kBadHandle;
}

ze_result_t append(const void* handle, std::function<void()> command) {
  return with_list(handle, [&](Object& list) {
    if (list.is_immediate) {
      command();
    } else {
      list.commands.push_back(std::move(command));
    }
  });
}

ze_result_t execute(std::uint32_t count, ze_command_list_handle_t* lists) {
  if (lists == nullptr) return kBadPointer;
  for (auto* handle : std::span(lists, count)) {
    const auto run = [](const Object& list) {
      std::ranges::for_each(list.commands, [](const auto& command) { command(); });
    };
    if (with_list(handle, run) != kOk) return kBadHandle;
  }
  return kOk;
}

ze_result_t copy(const void* list, void* to, const void* from, std::size_t size) {
  return to == nullptr || from == nullptr ? kBadPointer : append(list, [=] { std::memmove(to, from, size); });
}

ze_result_t fill(const void* list, void* to, const void* pattern, std::size_t pattern_size, std::size_t size) {
  if (to == nullptr || pattern == nullptr || pattern_size == 0) return kBadPointer;
  return append(
      list, [to = static_cast<char*>(to), size, bytes = std::string(static_cast<const char*>(pattern), pattern_size)] {
        for (std::size_t done = bytes.copy(to, size); done < size; done *= 2) {
          std::memcpy(to + done, to, std::min(done, size - done));
        }
      });
}

struct Box {
  ze_copy_region_t region;
  std::size_t pitch;
  std::size_t slice_pitch;

  [[nodiscard]] std::size_t row(std::size_t y, std::size_t z) const {
    return region.originX + (region.originY + y) * pitch + (region.originZ + z) * slice_pitch;
  }
};

ze_result_t copy_region(const void* list, void* to, const Box& target, const void* from, const Box& source) {
  return append(list, [=] {
    for (std::size_t z = 0; z < std::max(source.region.depth, 1U); ++z) {
      for (std::size_t y = 0; y < source.region.height; ++y) {
        std::memmove(static_cast<char*>(to) + target.row(y, z), static_cast<const char*>(from) + source.row(y, z),
                     source.region.width);
      }
    }
  });
}

ze_result_t begin_capture_into(void* handle, void* graph, void* /*next*/) {
  return with_list(handle, [&](Object& list) { list.graph = graph; });
}

ze_result_t begin_capture(void* handle, void* next) { return begin_capture_into(handle, nullptr, next); }

ze_result_t captured_graph(void* handle, void** out) {
  return with_list(handle, [&](Object& list) {
    if (list.graph == nullptr) list.graph = add_object("graph");
    answer(out, list.graph);
  });
}

// A capture into the caller's own graph ends by returning that graph.
ze_result_t end_capture(void* handle, void* /*next*/, void** out) {
  return with_list(handle, [&](Object& list) {
    void* own = std::exchange(list.graph, nullptr);
    if (out != nullptr) *out = own != nullptr ? own : add_object("graph");
  });
}

}  // namespace

void offer_commands() {
  Table("zeGetCommandQueue")
      .set(&ze_command_queue_dditable_t::pfnExecuteCommandLists,
           [](auto, auto count, auto lists, auto) { return execute(count, lists); })
      .set(&ze_command_queue_dditable_t::pfnSynchronize, succeed);

  using T = ze_command_list_dditable_t;
  Table("zeGetCommandList")
      .set(&T::pfnCreate, [](auto, auto, auto, auto out) { return create("zeCommandListCreate", kList, out); })
      .set(&T::pfnCreateImmediate,
           [](auto, auto, auto, auto out) {
             const ze_result_t result = create("zeCommandListCreateImmediate", kList, out);
             return result != kOk ? result : with_list(*out, [](Object& list) { list.is_immediate = true; });
           })
      .set(&T::pfnDestroy, [](auto list) { return destroy("zeCommandListDestroy", kList, list); })
      .set(&T::pfnClose, succeed)
      .set(&T::pfnReset, [](auto handle) { return with_list(handle, [](Object& list) { list.commands.clear(); }); })
      .set(&T::pfnAppendMemoryCopy,
           [](auto list, auto to, auto from, auto size, auto...) { return copy(list, to, from, size); })
      .set(&T::pfnAppendMemoryCopyFromContext,
           [](auto list, auto to, auto, auto from, auto size, auto...) { return copy(list, to, from, size); })
      .set(&T::pfnAppendMemoryFill, [](auto list, auto to, auto pattern, auto pattern_size, auto size,
                                       auto...) { return fill(list, to, pattern, pattern_size, size); })
      .set(&T::pfnAppendMemoryCopyRegion,
           [](auto list, auto to, auto target, auto to_pitch, auto to_slice, auto from, auto source, auto from_pitch,
              auto from_slice, auto...) {
             if (to == nullptr || from == nullptr || target == nullptr || source == nullptr) return kBadPointer;
             return copy_region(list, to, {*target, to_pitch, to_slice}, from, {*source, from_pitch, from_slice});
           })
      .set(&T::pfnAppendWriteGlobalTimestamp, succeed)
      .set(&T::pfnAppendBarrier, succeed)
      .set(&T::pfnAppendMemoryRangesBarrier, succeed)
      .set(&T::pfnAppendMemoryPrefetch, succeed)
      .set(&T::pfnAppendMemAdvise, succeed)
      .set(&T::pfnAppendSignalEvent, succeed)
      .set(&T::pfnAppendWaitOnEvents, succeed)
      .set(&T::pfnAppendEventReset, succeed)
      .set(&T::pfnAppendQueryKernelTimestamps, succeed)
      .set(&T::pfnAppendLaunchKernel, succeed)
      .set(&T::pfnAppendLaunchCooperativeKernel, succeed)
      .set(&T::pfnAppendLaunchKernelIndirect, succeed)
      .set(&T::pfnAppendLaunchMultipleKernelsIndirect, succeed)
      .set_at(28, 6, [](void*, std::uint64_t) { return kOk; })  // HostSynchronize
      .set_at(33, 9,
              [](void* handle, ze_bool_t* out) {  // IsImmediate
                return with_list(handle,
                                 [&](const Object& list) { answer<ze_bool_t>(out, list.is_immediate ? 1 : 0); });
              })
      .set_at(45, 17, begin_capture)
      .set_at(46, 17, begin_capture_into)
      .set_at(48, 17, end_capture)
      .set_at(49, 17, captured_graph);

  offer_extension("zeCommandListBeginGraphCaptureExp", begin_capture);
  offer_extension("zeCommandListBeginCaptureIntoGraphExp", begin_capture_into);
  offer_extension("zeCommandListEndGraphCaptureExp",
                  [](void* list, void** out, void* next) { return end_capture(list, next, out); });
  offer_extension("zeCommandListGetGraphExp", captured_graph);

  Table("zeGetCommandListExp")
      .set_at(0, 9, [](void*, void* out) { return create("zeCommandListCreateCloneExp", kList, out); })
      .set_at(1, 9, [](void*, std::uint32_t count, ze_command_list_handle_t* lists) { return execute(count, lists); });
}

}  // namespace zesim
