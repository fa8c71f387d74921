// The rules that add edges to the graph, in the order in which they apply: each relies on those before it.
#pragma once

#include <cstdint>

#include "ownership/graph.hpp"

namespace zeleak::ownership {

// A guess may explain this many objects from one line. No runtime keeps fifty.
inline constexpr std::uint64_t kMostGuessed = 16;

void buffers_hold_their_sub_buffers(Graph& graph);
void contexts_and_graphs_hold_their_parts(Graph& graph);
void running_queues_hold_their_scratch(Graph& graph);
void events_hold_their_dependencies(Graph& graph);
void buffers_and_queues_hold_recent_events(Graph& graph);
void buffers_hold_their_queues(Graph& graph);
void objects_hold_their_context(Graph& graph);
void contexts_hold_their_code(Graph& graph);
void sycl_objects_hold_level_zeros(Graph& graph);
void lost_events_hold_their_wait_lists(Graph& graph);
void blocks_hold_their_reserve(Graph& graph);

}  // namespace zeleak::ownership
