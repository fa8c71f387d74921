#include "ownership/rules.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace zeleak::ownership {
namespace {

using ledger::ObjectGroup;
using ledger::Relation;

// For each SYCL context, the first of its nodes of these kinds that passes the test.
template <class Test>
auto first_in_each_context(const Graph& graph, std::initializer_list<Kind> kinds, Test passes) {
  std::map<MaybeNode, MaybeNode> firsts;
  for (const Kind kind : kinds) {
    for (const Node node : graph.all(kind)) {
      if (passes(node)) firsts.try_emplace(graph[node].parent, node);
    }
  }
  return firsts;
}

bool any_node(Node /*node*/) { return true; }
bool is_unexplained(const Graph& graph, Node node) { return !graph.parent(node) && !graph.may_be_runtimes(node); }
bool is_running(const Graph& graph) { return !graph.snapshot().exit_status; }
bool has_no_caller(Purpose purpose) { return purpose == Purpose::runtime_thread || purpose == Purpose::cut_off; }
bool may_be_schedulers(Purpose purpose) {
  return purpose == Purpose::scheduler || purpose == Purpose::unnamed || has_no_caller(purpose);
}
bool may_be_queues(const ObjectGroup& event) {
  return event.is_latest || event.with_scratch || event.awaited_by_runtime;
}

// The events that the runtime may have kept after the program dropped them. It has kept none of those that one line has
// left on one queue if it cannot have kept them all.
std::vector<Node> recent_events(Graph& graph) {
  // The scheduler remembers the 8 latest readers and the 8 latest writers of a buffer, and the copies between them.
  constexpr std::uint64_t kEventsPerBuffer = 24;
  std::uint64_t for_buffers = 0;
  for (const Kind kind : {Kind::sycl_buffer, Kind::sycl_image}) {
    for (const Node buffer : graph.all(kind)) for_buffers += kEventsPerBuffer * graph[buffer].count;
  }
  const auto site_of = [&](const ObjectGroup& event) {
    return std::tuple(event.stack, event.get(Relation::queue), event.is_outside);
  };
  std::vector<Node> events = graph.all(Kind::sycl_event);
  std::erase_if(events, [&](Node node) { return !is_unexplained(graph, node); });
  std::map<decltype(site_of({})), std::uint64_t> counts;
  std::set<decltype(site_of({}))> leaking;
  for (const Node node : events) {
    const ObjectGroup& event = graph[node];
    const Purpose purpose = graph.purpose(node);
    const MaybeNode queue = event.get(Relation::queue);
    // A queue keeps its latest command and, if that is a host task, the events that it waited for.
    const std::uint64_t for_queues =
        (1 + std::uint64_t{graph.snapshot().widest_runtime_wait}) * (queue ? graph[*queue].count : 1);
    const std::uint64_t most = for_queues + std::max(kMostGuessed, may_be_schedulers(purpose) ? for_buffers : 0);
    // Until it shuts down, the runtime puts off cleaning up after any number of these.
    const bool may_pile_up = is_running(graph) && (event.with_scratch || has_no_caller(purpose));
    const bool is_too_many = !may_pile_up && (counts[site_of(event)] += event.count) > most;
    // Once it has shut down, only a buffer keeps an event that it enqueued on the program's thread.
    const bool needs_buffer = purpose == Purpose::unnamed && !is_running(graph);
    const bool is_schedulers = may_be_schedulers(purpose) && (!needs_buffer || for_buffers != 0);
    if (is_too_many || !(may_be_queues(event) || is_schedulers)) leaking.insert(site_of(event));
  }
  std::erase_if(events, [&](Node node) { return leaking.contains(site_of(graph[node])); });
  return events;
}

// A SYCL context that has no Level Zero context of its own works in the driver's, or in one that it was lent.
MaybeNode context_without_its_own(const Graph& graph) {
  std::set<MaybeNode> owners;
  for (const Node node : graph.all(Kind::context)) owners.insert(graph[node].get(Relation::made_for));
  const std::vector<Node>& contexts = graph.all(Kind::sycl_context);
  const auto found = std::ranges::find_if(contexts, [&](Node node) { return !owners.contains(node); });
  return found == contexts.end() ? MaybeNode() : *found;
}

}  // namespace

// The scheduler makes a sub-buffer at its first use, and releases it only with the whole buffer.
void buffers_hold_their_sub_buffers(Graph& graph) {
  for (const Node node : graph.all(Kind::sycl_buffer)) {
    if (graph.is(graph[node].parent, Kind::sycl_buffer)) graph.hold(node, graph[node].parent);
  }
}

// The runtime makes these through the same calls that serve the program, and releases them with the context or graph.
void contexts_and_graphs_hold_their_parts(Graph& graph) {
  auto graphs = first_in_each_context(graph, {Kind::sycl_graph}, any_node);
  for (const Kind kind :
       {Kind::sycl_usm, Kind::sycl_buffer, Kind::sycl_physical_memory, Kind::sycl_queue, Kind::sycl_event}) {
    for (const Node node : graph.all(kind)) {
      const Purpose purpose = graph.purpose(node);
      if (graph.parent(node) || (purpose != Purpose::context && purpose != Purpose::graph)) continue;
      graph.leave_to_runtime(node);
      graph.hold(node, purpose == Purpose::context ? graph[node].parent : graphs[graph[node].parent]);
    }
  }
}

// The runtime frees the memory of a reduction or a stream some time after its command, and at the latest as it shuts
// down. What is left after that, it has lost.
void running_queues_hold_their_scratch(Graph& graph) {
  if (!is_running(graph)) return;
  auto queues = first_in_each_context(graph, {Kind::sycl_queue}, [&](Node node) { return graph[node].with_scratch; });
  for (const Kind kind : {Kind::sycl_usm, Kind::sycl_buffer}) {
    for (const Node node : graph.all(kind)) {
      if (!graph[node].with_scratch || !is_unexplained(graph, node)) continue;
      graph.leave_to_runtime(node);
      graph.hold(node, queues[graph[node].parent]);
    }
  }
}

// An event keeps the events that its command waited for, but not those that they waited for in turn.
void events_hold_their_dependencies(Graph& graph) {
  for (const Node node : graph.all(Kind::sycl_event)) {
    if (is_unexplained(graph, node)) graph.hold(node, graph[node].get(Relation::dependent));
  }
}

// A buffer keeps the latest commands that used it, and a queue its latest command, barrier and host task.
void buffers_and_queues_hold_recent_events(Graph& graph) {
  auto buffers = first_in_each_context(graph, {Kind::sycl_buffer, Kind::sycl_image},
                                       [&](Node node) { return is_unexplained(graph, node); });
  auto queues = first_in_each_context(graph, {Kind::sycl_queue}, any_node);
  for (const Node node : recent_events(graph)) {
    const ObjectGroup& event = graph[node];
    const Purpose purpose = graph.purpose(node);
    graph.leave_to_runtime(node);
    if (may_be_schedulers(purpose) && graph.hold(node, buffers[event.parent])) continue;
    if (purpose == Purpose::cut_off && !may_be_queues(event)) continue;
    // The host task that waited for it may be on another queue, which outlives its own.
    if (!graph.hold(node, event.get(Relation::queue)) && event.awaited_by_runtime) {
      graph.hold(node, queues[event.parent]);
    }
  }
}

// A buffer keeps the commands that used it, and each command keeps its queue.
void buffers_hold_their_queues(Graph& graph) {
  const auto hold = [&](MaybeNode queue, MaybeNode buffer) {
    const bool is_buffer = buffer && family_of(graph[*buffer].kind) == Kind::sycl_buffer && !graph.parent(*buffer);
    if (is_buffer && queue && !graph.parent(*queue)) graph.hold(*queue, buffer);
  };
  for (const Node queue : graph.all(Kind::sycl_queue)) hold(queue, graph[queue].get(Relation::first_buffer));
  for (const Node event : graph.all(Kind::sycl_event)) {
    if (graph.purpose(event) != Purpose::cut_off) hold(graph[event].get(Relation::queue), graph.parent(event));
  }
}

// Each has a reference to its context. One that is kept on purpose comes first, so that a leak beside it is shown
// without the caches.
void objects_hold_their_context(Graph& graph) {
  for (const bool wants_kept : {true, false}) {
    for (const Kind kind : kAllKinds) {
      if (!has(kind, trait::keeps_context)) continue;
      for (const Node node : graph.all(kind)) {
        const MaybeNode context = graph[node].parent;
        const bool is_kept = graph[node].ignored || (graph.snapshot().python_was_asked && graph[node].is_reachable());
        if (is_kept != wants_kept || graph.parent(node) || !graph.is(context, Kind::sycl_context)) {
          continue;
        }
        if (!graph.parent(*context)) graph.hold(*context, node);
      }
    }
  }
}

// A context caches the programs and kernels of its launches. A kernel bundle keeps its context instead, but its program
// looks like any cached one. So it is blamed only if nothing else explains why the default context is still there.
void contexts_hold_their_code(Graph& graph) {
  std::set<MaybeNode> unexplained;
  for (const Node node : graph.all(Kind::sycl_context)) {
    if (!graph.parent(node) && graph.purpose(node) == Purpose::default_context) unexplained.insert(node);
  }
  for (const Kind kind : {Kind::sycl_program, Kind::sycl_kernel}) {
    for (const Node node : graph.all(kind)) {
      const MaybeNode parent = graph[node].parent;
      if (!unexplained.contains(parent) || graph.purpose(node) != Purpose::bundle) {
        graph.hold(node, parent);
      } else if (!graph.parent(*parent)) {
        graph.hold(*parent, node);
      }
    }
  }
}

// What the adapter made goes with the SYCL object that it was made for, or else into its context's caches. Level Zero's
// children stay under their pool or module, so that a rule for that still covers them, and it goes where they do.
void sycl_objects_hold_level_zeros(Graph& graph) {
  std::map<Node, MaybeNode> owner_of_children;
  for (const ObjectGroup& group : graph.snapshot().groups) {
    const MaybeNode owner = group.get(Relation::made_for);
    if (group.parent && owner && !graph.parent(*owner)) owner_of_children.try_emplace(*group.parent, owner);
  }
  const MaybeNode any_context = context_without_its_own(graph);
  for (Node node = 0; node < graph.size(); ++node) {
    const ObjectGroup& group = graph[node];
    if (layer_of(group.kind) != Layer::level_zero) continue;
    const MaybeNode parent = group.parent;
    const bool is_in_held = parent && graph.is_held(*parent);
    const bool goes_with_parent = parent && has(graph[*parent].kind, trait::covers_children);
    if (!is_in_held || goes_with_parent) graph.put_under(node, parent);
    if (!group.by_runtime) continue;

    MaybeNode holder = group.get(Relation::made_for);
    if (!holder && has(group.kind, trait::covers_children)) holder = owner_of_children[node];
    if (is_in_held && (goes_with_parent || !holder)) holder = parent;
    const bool may_be_in_any =
        !group.outlived_parent && (!parent || !graph[*parent].by_runtime) && group.kind != Kind::context;
    graph.hold(node, !holder && may_be_in_any ? any_context : holder);
  }
}

// An event that has outlived its context was lost inside the runtime. In the v1 adapter it still has its command's wait
// list: the Level Zero event of one dependency, and that of the command before it.
void lost_events_hold_their_wait_lists(Graph& graph) {
  MaybeNode holder;
  std::uint64_t room = 0;
  for (const Node node : graph.all(Kind::sycl_event)) {
    if (!graph[node].outlived_parent) continue;
    holder = holder.value_or(node);
    room += 2 * graph[node].count;
  }
  for (const Node node : graph.all(Kind::event)) {
    const ObjectGroup& event = graph[node];
    if (event.by_runtime && !graph.parent(node) && event.count <= room && graph.hold(node, holder)) room -= event.count;
  }
}

// A pool cannot give back memory that has a live block in it, nor the physical memory behind a mapping.
void blocks_hold_their_reserve(Graph& graph) {
  for (Node node = 0; node < graph.size(); ++node) {
    if (graph[node].is_reserve) graph.hold(node, graph[node].related);
  }
}

}  // namespace zeleak::ownership
