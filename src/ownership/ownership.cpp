#include "ownership/ownership.hpp"

#include <algorithm>
#include <set>

#include "ownership/rules.hpp"

namespace zeleak::ownership {
namespace {

// A pool caches what it has needed at once, and perhaps a reserve for each class of size. One whose idle reserves are
// far more than either explains has lost them. PyTorch's allocator is known to reuse its own.
std::set<Node> abandoned_reserves(const Graph& graph) {
  constexpr std::uint64_t kTimesInUse = 4;
  constexpr std::uint64_t kTimesLargest = 8;
  struct Idle {
    std::vector<Node> nodes;
    ledger::Quantity sum;
    std::uint64_t largest = 0;
  };
  std::map<ledger::Ref, Idle> pools;
  for (Node node = 0; node < graph.size(); ++node) {
    const ledger::ObjectGroup& group = graph[node];
    if (!group.is_reserve || graph.is_held(node) || group.ignored || group.kind == Kind::virtual_mapping) continue;
    Idle& idle = pools[group.reserve_of];
    idle.nodes.push_back(node);
    idle.sum = {idle.sum.count + group.count, idle.sum.bytes + group.bytes};
    idle.largest = std::max(idle.largest, group.largest);
  }
  std::set<Node> abandoned;
  for (const auto& [name, in_use] : graph.snapshot().most_reserves_in_use) {
    const Idle& idle = pools[name];
    const bool is_too_many = idle.sum.count > std::max(kMostGuessed, kTimesInUse * in_use);
    if (is_too_many && idle.sum.bytes > kTimesLargest * idle.largest && graph.snapshot().names.at(name) != kTorchPool) {
      abandoned.insert(idle.nodes.begin(), idle.nodes.end());
    }
  }
  return abandoned;
}

// The objects that may be local variables of the frames above exit(). Memory has no destructor, so it is none of them.
std::set<Node> objects_skipped_by_exit(Graph& graph) {
  const auto line_of = [&](Node node) {
    return std::pair(graph.caller(node).line, has(graph[node].kind, trait::is_cached_code));
  };
  std::set<Node> skipped;
  std::map<std::pair<std::string, bool>, std::uint64_t> counts;
  for (Node node = 0; node < graph.size(); ++node) {
    if (!has(graph[node].kind, trait::counts_references) || graph.is_held(node)) continue;
    skipped.insert(node);
    counts[line_of(node)] += graph[node].count;
  }
  std::erase_if(skipped, [&](Node node) { return counts[line_of(node)] > kMostGuessed; });
  return skipped;
}

// A forked child has no record of the context that it inherited, and that these were cached in.
bool is_in_inherited_context(const Graph& graph, const ledger::ObjectGroup& group) {
  const bool is_level_zeros = group.by_runtime && group.kind != Kind::context && !group.outlived_parent;
  return graph.snapshot().is_forked && !group.parent && (is_level_zeros || has(group.kind, trait::is_cached_code));
}

bool may_be_released_later(Graph& graph, Node node) {
  const Kind kind = graph[node].kind;
  if (graph.may_be_runtimes(node) || graph[node].by_runtime || has(kind, trait::is_cached_code)) return true;
  if (kind != Kind::sycl_buffer && kind != Kind::sycl_context) return false;
  const Purpose purpose = graph.purpose(node);
  // A buffer that is first used after a host task is made by the runtime's thread, at a time of its own.
  if (kind == Kind::sycl_buffer) return graph.snapshot().may_keep_buffers || purpose == Purpose::runtime_thread;
  return purpose == Purpose::default_context || purpose == Purpose::runtime_thread || purpose == Purpose::cut_off;
}

bool is_slab(Graph& graph, Node node) {
  if (graph[node].kind != Kind::memory || !graph[node].by_runtime || !graph.is_held(node)) return false;
  const MaybeNode owner = graph[node].get(ledger::Relation::made_for);
  const bool is_its_owners_alone =
      owner && graph[*owner].count == graph[node].count && graph[*owner].bytes == graph[node].bytes;
  return !is_its_owners_alone && (graph.is(owner, Kind::sycl_usm) || graph.purpose(node) == Purpose::allocator);
}

}  // namespace

std::vector<Holding> holdings_in(const ledger::Snapshot& snapshot, const Evidence& evidence) {
  Graph graph(snapshot, evidence.caller_of);
  buffers_hold_their_sub_buffers(graph);
  contexts_and_graphs_hold_their_parts(graph);
  running_queues_hold_their_scratch(graph);
  events_hold_their_dependencies(graph);
  buffers_and_queues_hold_recent_events(graph);
  buffers_hold_their_queues(graph);
  objects_hold_their_context(graph);
  contexts_hold_their_code(graph);
  sycl_objects_hold_level_zeros(graph);
  lost_events_hold_their_wait_lists(graph);
  blocks_hold_their_reserve(graph);

  const std::set<Node> abandoned = abandoned_reserves(graph);
  const std::set<Node> skipped = evidence.exit_skipped_frames ? objects_skipped_by_exit(graph) : std::set<Node>();
  const auto classify = [&](Node node) {
    if (graph.is_held(node)) return Ownership::held;
    if (graph[node].is_reserve) return abandoned.contains(node) ? Ownership::leaked : Ownership::cached;
    if (is_in_inherited_context(graph, graph[node])) return Ownership::cached;
    if (snapshot.python_was_asked && graph[node].is_reachable()) return Ownership::reachable;
    if (skipped.contains(node)) return Ownership::skipped_by_exit;
    const bool is_sycls = layer_of(graph[node].kind) == Layer::sycl;
    if (is_sycls && evidence.is_cut_short) return Ownership::cut_short;
    if (is_sycls && snapshot.has_daemons && !graph[node].holder) return Ownership::beside_daemon;
    return may_be_released_later(graph, node) ? Ownership::kept : Ownership::leaked;
  };
  std::vector<Holding> holdings;
  holdings.reserve(graph.size());
  for (Node node = 0; node < graph.size(); ++node) {
    holdings.push_back({graph.parent(node), classify(node), is_slab(graph, node)});
  }
  return holdings;
}

}  // namespace zeleak::ownership
