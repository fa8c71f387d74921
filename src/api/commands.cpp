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
    case zexCommandListAppendMemoryCopyWithParameters:
      return with(bytes(1, 3), bytes(2, 3));
    case zeCommandListAppendMemoryCopyFromContext:
      return with(bytes(1, 4), {Shape::bytes, 3, 4, true});
    case zeCommandListAppendMemoryCopyRegion:
      return with({Shape::region, 1}, {Shape::region, 5});
    case zeCommandListAppendMemoryFill:
    case zeCommandListAppendMemoryFillWithParameters:
    case zexCommandListAppendMemoryFillWithParameters:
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
      return with({}, {Shape::start, 2});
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
    // The runtime moves a buffer between contexts through the host memory that it was made from.
    case urEnqueueMemBufferRead:
      return with({Shape::bytes, 5, 4, true}, {}, 2);
    case urEnqueueMemBufferWrite:
      return with({}, {Shape::bytes, 5, 4, true}, 2);
    case urEnqueueMemBufferReadRect:
    case urEnqueueMemBufferWriteRect:
    case urEnqueueMemBufferMap:
    case urEnqueueMemImageRead:
    case urEnqueueMemImageWrite:
      return with({}, {}, 2);
    case urEnqueueDeviceGlobalVariableRead:
      return with(bytes(6, 4), {}, 3);
    case urEnqueueDeviceGlobalVariableWrite:
      return with({}, bytes(6, 4), 3);
    case urCommandBufferAppendUSMMemcpyExp:
      return {Action::add_to_graph, {bytes(1, 3), bytes(2, 3)}};
    case urCommandBufferAppendUSMFillExp:
      return {Action::add_to_graph, {bytes(1, 4)}};
    case urCommandBufferAppendUSMPrefetchExp:
    case urCommandBufferAppendUSMAdviseExp:
      return {Action::add_to_graph, {bytes(1, 2)}};
    case urCommandBufferAppendKernelLaunchExp:
    case urCommandBufferAppendKernelLaunchWithArgsExp:
      return {Action::add_to_graph};
    case urCommandBufferUpdateKernelLaunchExp_2025_1:
    case urCommandBufferUpdateKernelLaunchExp:
      return {Action::mutate_graph};
    // The host, or another device, may be polling what it writes.
    case zexCommandListAppendWriteToMemory:
      return {Action::submit_for_host, {Access{Shape::start, 2}}};
    case zexCommandListAppendWaitOnMemory:
    case zexCommandListAppendWaitOnMemory64:
      return {Action::wait_on_memory, {Access{}, Access{Shape::start, 2, 0, true}}};
    case zeCommandListAppendImageCopy:
    case zeCommandListAppendImageCopyRegion:
    case zeCommandListAppendLaunchCooperativeKernel:
    case zeCommandListAppendLaunchKernel:
    case zeCommandListAppendLaunchKernelIndirect:
    case zeCommandListAppendLaunchKernelWithArguments:
    case zeCommandListAppendLaunchKernelWithParameters:
    case zeCommandListAppendLaunchMultipleKernelsIndirect:
    case zeRTASBuilderCommandListAppendCopyExt:
    case zetCommandListAppendMarkerExp:
    case zetCommandListAppendMetricStreamerMarker:
    case zexCommandListAppendCustomOperation:
      return {Action::submit};
    case urEnqueueTimestampRecordingExp:
      return {Action::submit_barrier, {}, 1};

    // Where the specification is weaker than the drivers, this follows the drivers: a false error is the worse one.
    case zeCommandListAppendBarrier:
    case zeCommandListAppendMemoryRangesBarrier:
    case zeCommandListAppendSignalEvent:
    case zeCommandListAppendEventReset:
    case zeCommandListAppendSignalEventWithParameters:
    case zeCommandListAppendWaitOnEvents:
    case zeCommandListAppendWaitOnEventsWithParameters:
    case zeCommandListAppendWaitExternalSemaphoreExt:
    case zetCommandListAppendMetricMemoryBarrier:
    case zetCommandListAppendMetricQueryBegin:
    case zetCommandListAppendMetricQueryEnd:
    case urEnqueueEventsWait:
    case urEnqueueEventsWaitWithBarrier:
    case urEnqueueEventsWaitWithBarrierExt:
      return {Action::submit_barrier};
    // A graph may signal any of the events that were captured into it.
    case zeCommandListAppendGraphExt:
    case zeCommandListAppendGraphExp:
    case urEnqueueGraphExp:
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
    case urKernelSetArgValue:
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
    case zexCounterBasedEventGetIpcHandle:
    case zexEventGetDeviceAddress:
    case urIPCGetEventHandleExp:
      return {Action::share_event};
    case zeCommandListBeginGraphCaptureExt:
    case zeCommandListBeginGraphCaptureExp:
    case zeCommandListBeginCaptureIntoGraphExt:
    case zeCommandListBeginCaptureIntoGraphExp:
    case urQueueBeginGraphCaptureExp:
    case urQueueBeginCaptureIntoGraphExp:
      return {Action::begin_capture};
    case zeCommandListEndGraphCaptureExt:
    case zeCommandListEndGraphCaptureExp:
    case urQueueEndGraphCaptureExp:
      return {Action::end_capture};
    case zeCommandListUpdateMutableCommandsExp:
    case zeCommandListUpdateMutableCommandKernelsExp:
    case zeCommandListUpdateMutableCommandSignalEventExp:
    case zeCommandListUpdateMutableCommandWaitEventsExp:
      return {Action::mutate_list};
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
  // Level Zero's functions have no default, so that a test can tell when a new one has not been classified.
  for (const std::string_view start :
       {"npuAppend", "urEnqueue", "urCommandBufferEnqueue", "urBindlessImagesImageCopy", "urBindlessImagesWait"}) {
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
