// Graphs that are captured from a list. They have lifetimes only: no command goes into one, and none can be launched.
#include <utility>

#include "simulator/driver/answers.hpp"
#include "simulator/driver/lists.hpp"

namespace zesim {
namespace {

using ListHandle = ze_command_list_handle_t;

ze_result_t begin_capture(ListHandle list, Graph* graph) { return answer<void*>(&state_of<List>(list).graph, graph); }

ze_result_t captured_graph(ListHandle list, void** out) {
  void*& graph = state_of<List>(list).graph;
  if (graph == nullptr) graph = add_object("graph");
  return answer(out, graph);
}

// A capture into the caller's own graph ends by returning that graph.
ze_result_t end_capture(ListHandle list, void** out) {
  void* own = std::exchange(state_of<List>(list).graph, nullptr);
  if (out != nullptr) *out = own != nullptr ? own : add_object("graph");
  return kOk;
}

}  // namespace

void offer_captures() {
  offer("zeCommandListBeginGraphCaptureExt", [](ListHandle list, void*) { return begin_capture(list, nullptr); });
  offer("zeCommandListBeginGraphCaptureExp", [](ListHandle list, void*) { return begin_capture(list, nullptr); });
  offer("zeCommandListBeginCaptureIntoGraphExt",
        [](ListHandle list, Graph* graph, void*) { return begin_capture(list, graph); });
  offer("zeCommandListBeginCaptureIntoGraphExp",
        [](ListHandle list, Graph* graph, void*) { return begin_capture(list, graph); });
  offer("zeCommandListEndGraphCaptureExt", [](ListHandle list, void*, void** out) { return end_capture(list, out); });
  offer("zeCommandListEndGraphCaptureExp", [](ListHandle list, void** out, void*) { return end_capture(list, out); });
  offer("zeCommandListGetGraphExt", [](ListHandle list, void** out) { return captured_graph(list, out); });
  offer("zeCommandListGetGraphExp", [](ListHandle list, void** out) { return captured_graph(list, out); });

  offer("zeGraphCreateExt", [](ze_context_handle_t, void*, void* out) { return create("graph", out); });
  offer("zeGraphCreateExp", [](ze_context_handle_t, void* out, void*) { return create("graph", out); });
  offer("zeGraphDestroyExt", [](Graph* graph) { return destroy("graph", graph); });
  offer("zeGraphDestroyExp", [](Graph* graph) { return destroy("graph", graph); });
  offer("zeGraphInstantiateExt", [](Graph*, void*, void* out) { return create("executable_graph", out); });
  offer("zeExecutableGraphDestroyExt", [](ExecutableGraph* graph) { return destroy("executable_graph", graph); });
}

}  // namespace zesim
