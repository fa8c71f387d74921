// The groups of a snapshot, with the edges that the rules have added so far. Each node has at most one parent.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ownership/callers.hpp"

namespace zeleak::ownership {

using Node = std::size_t;  // a position among the snapshot's groups
using MaybeNode = std::optional<Node>;

class Graph {
 public:
  Graph(const ledger::Snapshot& snapshot, CallerOf caller_of)
      : snapshot_(snapshot), caller_of_(std::move(caller_of)), edges_(snapshot.groups.size()) {
    for (Node node = 0; node < size(); ++node) by_kind_[index_of((*this)[node].kind)].push_back(node);
  }

  [[nodiscard]] const ledger::Snapshot& snapshot() const { return snapshot_; }
  [[nodiscard]] std::size_t size() const { return edges_.size(); }
  const ledger::ObjectGroup& operator[](Node node) const { return snapshot_.groups[node]; }
  [[nodiscard]] const std::vector<Node>& all(Kind kind) const { return by_kind_[index_of(kind)]; }
  [[nodiscard]] bool is(MaybeNode node, Kind kind) const { return node && (*this)[*node].kind == kind; }

  const Caller& caller(Node node) {
    const auto [entry, is_new] = callers_.try_emplace({(*this)[node].stack, (*this)[node].kind});
    if (is_new) entry->second = caller_of_((*this)[node]);
    return entry->second;
  }
  Purpose purpose(Node node) { return caller(node).purpose; }

  [[nodiscard]] MaybeNode parent(Node node) const { return edges_[node].parent; }
  [[nodiscard]] bool is_held(Node node) const { return edges_[node].holds; }
  [[nodiscard]] bool may_be_runtimes(Node node) const { return edges_[node].may_be_runtimes; }

  // Says whether it did, which it does not without a holder, or if that would close a circle.
  bool hold(Node node, MaybeNode holder) {
    MaybeNode above = holder;
    while (above && above != node && is_held(*above)) above = parent(*above);
    if (!holder || above == node) return false;
    edges_[node].parent = holder;
    return edges_[node].holds = true;
  }
  // It leaked together with its parent, and is still a leak of its own.
  void put_under(Node node, MaybeNode parent) { edges_[node].parent = parent; }
  void leave_to_runtime(Node node) { edges_[node].may_be_runtimes = true; }

 private:
  struct Edge {
    MaybeNode parent;
    bool holds = false;
    bool may_be_runtimes = false;
  };

  const ledger::Snapshot& snapshot_;
  CallerOf caller_of_;
  std::vector<Edge> edges_;
  std::array<std::vector<Node>, kKindCount> by_kind_;
  std::map<std::pair<ledger::Ref, Kind>, Caller> callers_;
};

}  // namespace zeleak::ownership
