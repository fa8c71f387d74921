#include "api/commands.hpp"

#include <string_view>

namespace zeleak {
namespace {

#define EXPORT(name, ...) #name,
#define EXTENSION(name, ...) #name,
constexpr std::array<std::string_view, kFunctionCount> kNames = {
#include "api/catalogue.def"
#include "api/derived.def"
};
#undef EXPORT
#undef EXTENSION

constexpr Command command_for(FunctionId function) {
  using enum FunctionId;
  using Shape = Access::Shape;
  const auto bytes = [](std::uint8_t pointer, std::uint8_t size) { return Access{Shape::bytes, pointer, size}; };
  const auto with = [](Access first, Access second = {}, std::uint8_t blocks = 0) {
    return Command{Action::submit, {first, second}, blocks};
  };
  switch (function) {
    case zeCommandListAppendMemoryCopy:
    case zeCommandListAppendMemoryCopyWithParameters:
      return with(bytes(1, 3), bytes(2, 3));
    case zeCommandListAppendMemoryCopyFromContext:
      return with(bytes(1, 4), {Shape::bytes, 3, 4, true});
    case zeCommandListAppendMemoryCopyRegion:
      return with({Shape::region, 1}, {Shape::region, 5});
    case zeCommandListAppendMemoryFill:
    case zeCommandListAppendMemoryFillWithParameters:
    case urEnqueueUSMFill:
      return with(bytes(1, 4));
    case zeCommandListAppendMemoryPrefetch:
    case urEnqueueUSMPrefetch:
    case urEnqueueUSMAdvise:
      return with(bytes(1, 2));
    case zeCommandListAppendMemAdvise:
      return with(bytes(2, 3));
    case zeCommandListAppendImageCopyFromMemory:
    case zeCommandListAppendImageCopyFromMemoryExt:
      return with({Shape::start, 2});
    case zeCommandListAppendImageCopyToMemory:
    case zeCommandListAppendImageCopyToMemoryExt:
      return with({Shape::start, 1});
    case zeCommandListAppendQueryKernelTimestamps:
      return with({Shape::results, 3, 1});
    case zeCommandListAppendWriteGlobalTimestamp:
      return {Action::submit_barrier, {Access{Shape::timestamp, 1}}};
    case urEnqueueUSMMemcpy:
      return with(bytes(2, 4), bytes(3, 4), 1);
    case urEnqueueUSMMemcpy2D:
      return with({Shape::rows, 2, 6}, {Shape::rows, 4, 6}, 1);
    case urEnqueueUSMFill2D:
      return with({Shape::rows, 1, 5});
    case urEnqueueMemBufferRead:
    case urEnqueueMemBufferWrite:
      return with(bytes(5, 4), {}, 2);
    case urEnqueueMemBufferReadRect:
    case urEnqueueMemBufferWriteRect:
    case urEnqueueMemBufferMap:
    case urEnqueueMemImageRead:
    case urEnqueueMemImageWrite:
      return with({}, {}, 2);
    case urEnqueueDeviceGlobalVariableRead:
    case urEnqueueDeviceGlobalVariableWrite:
      return with(bytes(6, 4), {}, 3);
    case urEnqueueTimestampRecordingExp:
      return {Action::submit_barrier, {}, 1};

    // Where the specification is weaker than the drivers, this follows the drivers: a false error is the worse one.
    case zeCommandListAppendBarrier:
    case zeCommandListAppendMemoryRangesBarrier:
    case zeCommandListAppendSignalEvent:
    case zeCommandListAppendEventReset:
    case zeCommandListAppendWaitOnEvents:
    case urEnqueueEventsWait:
    case urEnqueueEventsWaitWithBarrier:
    case urEnqueueEventsWaitWithBarrierExt:
      return {Action::submit_barrier};
    case zeCommandListAppendHostFunction:
    case zeCommandListAppendSignalExternalSemaphoreExt:
    case urEnqueueHostTaskExp:
    case urBindlessImagesSignalExternalSemaphoreExp:
      return {Action::submit_for_host};
    case zeCommandQueueExecuteCommandLists:
    case zeCommandListImmediateAppendCommandListsExp:
    case zeCommandListImmediateAppendCommandListsWithParameters:
      return {Action::execute};
    case zeCommandListReset:
      return {Action::reset_list};
    case zeKernelSetArgumentValue:
    case urKernelSetArgPointer:
      return {Action::set_argument};

    case zeCommandQueueSynchronize:
    case zeCommandListHostSynchronize:
    case zeFenceHostSynchronize:
    case zeFenceQueryStatus:
    case zeEventHostSynchronize:
    case zeEventQueryStatus:
    case zeEventQueryKernelTimestamp:
    case zeEventQueryKernelTimestampsExt:
    case zeEventQueryTimestampsExp:
    case urQueueFinish:
    case urEventWait:
      return {Action::wait};
    case zeDeviceSynchronize:
    case zeContextSystemBarrier:
    case urDeviceWaitExp:
      return {Action::wait_for_all};
    case urEventGetInfo:
      return {Action::query_event};
    case urQueueGetInfo:
      return {Action::query_queue};
    case zeEventHostSignal:
      return {Action::signal};

    case zeEventPoolGetIpcHandle:
    case zeEventCounterBasedGetIpcHandle:
    case zeEventCounterBasedGetDeviceAddress:
    case zeCommandListBeginGraphCaptureExt:
    case zeCommandListBeginGraphCaptureExp:
    case zeCommandListBeginCaptureIntoGraphExt:
    case zeCommandListBeginCaptureIntoGraphExp:
    case zeCommandListUpdateMutableCommandsExp:
    case zeCommandListUpdateMutableCommandKernelsExp:
    case zeCommandListUpdateMutableCommandSignalEventExp:
    case zeCommandListUpdateMutableCommandWaitEventsExp:
    case urQueueBeginGraphCaptureExp:
    case urQueueBeginCaptureIntoGraphExp:
      return {Action::hide_order};
    case zeModuleGetGlobalPointer:
    case zeMemOpenIpcHandle:
    case zexMemOpenIpcHandles:
    case zeVirtualMemReserve:
    case urMemGetNativeHandle:
      return {Action::expose};
    case zeMemGetIpcHandle:
    case zeMemGetIpcHandleWithProperties:
      return {Action::export_memory};
    case zeMemPutIpcHandle:
      return {Action::put_export};
    default:
      break;
  }
  for (const std::string_view start : {"zeCommandListAppend", "npuAppend", "urEnqueue", "urCommandBufferEnqueue",
                                       "urBindlessImagesImageCopy", "urBindlessImagesWait"}) {
    if (kNames[index_of(function)].starts_with(start)) return {Action::submit};
  }
  return {};
}

}  // namespace

constinit const std::array<Command, kFunctionCount> kCommands = [] {
  std::array<Command, kFunctionCount> commands{};
  for (std::uint16_t i = 0; i < kFunctionCount; ++i) commands[i] = command_for(FunctionId{i});
  return commands;
}();

}  // namespace zeleak
