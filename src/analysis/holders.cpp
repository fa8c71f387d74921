#include "analysis/holders.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/sites.hpp"
#include "os/text.hpp"

namespace zeleak {
namespace {

using ledger::ObjectGroup;
using Position = std::optional<std::size_t>;

// What SYCL's own frames say about an object. The calls of the Unified Runtime are the same in every case.
struct Origin {
  bool is_unknown = false;    // the stack does not reach the program
  bool by_scheduler = false;  // which keeps a command, and its event, for as long as a buffer or host task may need it
  bool for_context = false;   // a device_global's memory, or a kernel's specialization constants
  bool for_graph = false;
  bool for_bundle = false;      // a program that was asked for, as opposed to one that a launch needed
  bool is_default = false;      // the platform's context, which the runtime keeps to the end
  bool by_memory_pool = false;  // the allocator under the adapters
};

Origin origin_in(const Stack& stack) {
  const auto own = std::ranges::find_if_not(stack, is_sycls);
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::any_of(stack.begin(), own, [&](const Frame& frame) {
      // Without the parameters, whose types say nothing about the function.
      const std::string_view name = std::string_view(frame.function).substr(0, frame.function.find('('));
      return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
    });
  };
  const auto is_umfs = [](const Frame& frame) { return base_name(frame.module).starts_with("libumf."); };
  return {.is_unknown = own == stack.end(),
          .by_scheduler = has({"detail::Scheduler::", "Command::"}),
          .for_context = has({"DeviceGlobal", "device_image_impl::get_spec_const_buffer"}),
          .for_graph = has({"exec_graph_impl::", "graph_mem_pool::"}),
          .for_bundle = has({"kernel_bundle_impl", "build_impl", "link_impl", "make_kernel_bundle"}),
          .is_default = has({"default_context", "getDefaultOrNew", "queue::queue"}),
          .by_memory_pool = std::any_of(stack.begin(), own, is_umfs)};
}

class Holders {
 public:
  Holders(const ledger::Snapshot& snapshot, const std::function<Stack(const ObjectGroup&)>& stack_of)
      : groups_(snapshot.groups),
        is_forked_(snapshot.is_forked),
        may_keep_buffers_(snapshot.may_keep_buffers),
        stack_of_(stack_of),
        holdings_(groups_.size()) {
    for (std::size_t i = 0; i < groups_.size(); ++i) by_kind_[groups_[i].kind].push_back(i);
  }

  // Each step relies on those before it.
  std::vector<Holding> holdings() && {
    explain_scratch();
    explain_events();
    explain_queues();
    explain_contexts();
    explain_level_zero();
    explain_reserves();
    return std::move(holdings_);
  }

 private:
  const Origin& origin_of(std::size_t group) {
    const auto [entry, is_new] = origins_.try_emplace(groups_[group].stack);
    if (is_new) entry->second = origin_in(stack_of_(groups_[group]));
    return entry->second;
  }

  [[nodiscard]] bool is(Position group, Kind kind) const { return group && groups_[*group].kind == kind; }
  [[nodiscard]] bool is_free(std::size_t group) const { return !holdings_[group].parent; }

  // Says whether it did. A chain is a few groups long, so walking it is cheap.
  bool hold(std::size_t group, Position holder) {
    if (!holder) return false;
    for (Position above = holder; above && holdings_[*above].held; above = holdings_[*above].parent) {
      if (holdings_[*above].parent == group) return false;
    }
    if (holder == group) return false;
    holdings_[group].parent = holder;
    holdings_[group].held = true;
    return true;
  }

  // The first group of this kind in a SYCL context that passes the test. The answer is remembered, so ask only once
  // it can no longer change, and with one test for each kind.
  template <class Test>
  Position first_in(Position context, Kind kind, Test passes) {
    const auto [firsts, is_new] = firsts_.try_emplace(kind);
    for (const std::size_t i : is_new ? by_kind_[kind] : std::vector<std::size_t>()) {
      if (passes(i)) firsts->second.try_emplace(groups_[i].parent, i);
    }
    const auto found = firsts->second.find(context);
    return found == firsts->second.end() ? Position() : found->second;
  }

  Position users_buffer_in(Position context) {
    const auto is_users = [&](std::size_t i) { return is_free(i) && !holdings_[i].may_be_runtimes; };
    const Position buffer = first_in(context, Kind::sycl_buffer, is_users);
    return buffer ? buffer : first_in(context, Kind::sycl_image, is_users);
  }

  // Says whether the runtime made it for its context or for a graph.
  bool explain_by_origin(std::size_t i) {
    const Origin& origin = origin_of(i);
    if (!origin.for_context && !origin.for_graph) return false;
    const Position context = groups_[i].parent;
    holdings_[i].may_be_runtimes = true;
    hold(i, origin.for_context ? context : first_in(context, Kind::sycl_graph, [](std::size_t) { return true; }));
    return true;
  }

  // The memory of reductions and streams, and what else the runtime makes through the calls that serve the program.
  void explain_scratch() {
    for (const Kind kind : {Kind::sycl_usm, Kind::sycl_buffer, Kind::sycl_physical_memory, Kind::sycl_queue}) {
      for (const std::size_t i : by_kind_[kind]) {
        const ObjectGroup& group = groups_[i];
        if (is(group.parent, Kind::sycl_buffer)) {
          hold(i, group.parent);  // a sub-buffer
        } else if (!explain_by_origin(i) && group.may_be_kept && kind != Kind::sycl_queue) {
          holdings_[i].may_be_runtimes = true;
          hold(i,
               first_in(group.parent, Kind::sycl_queue, [&](std::size_t queue) { return groups_[queue].may_be_kept; }));
        }
      }
    }
  }

  void explain_events() {
    // Where a line has left events on a queue that nothing can be keeping, its latest there is the program's too.
    std::set<std::tuple<ledger::Ref, Position, bool>> leaking;
    for (const std::size_t i : by_kind_[Kind::sycl_event]) {
      const ObjectGroup& group = groups_[i];
      if (!group.may_be_kept && !is(group.owner, Kind::sycl_event)) {
        leaking.emplace(group.stack, group.owner, group.is_outside);
      }
    }
    for (const std::size_t i : by_kind_[Kind::sycl_event]) {
      const ObjectGroup& group = groups_[i];
      if (explain_by_origin(i)) continue;
      const Origin& origin = origin_of(i);
      const bool is_leaking =
          !origin.by_scheduler && !origin.is_unknown && leaking.contains({group.stack, group.owner, group.is_outside});
      if (is(group.owner, Kind::sycl_event) && hold(i, group.owner)) continue;
      const bool may_be_kept = origin.by_scheduler || (group.may_be_kept && !is_leaking);
      holdings_[i].may_be_runtimes = may_be_kept || origin.is_unknown;
      if ((origin.by_scheduler || origin.is_unknown) && hold(i, users_buffer_in(group.parent))) continue;
      if (may_be_kept && is(group.owner, Kind::sycl_queue)) hold(i, group.owner);
    }
  }

  // A buffer keeps the commands that used it, and each command keeps its queue.
  void explain_queues() {
    const auto is_users_buffer = [&](Position group) {
      return group && family_of(groups_[*group].kind) == Kind::sycl_buffer && is_free(*group);
    };
    for (const std::size_t i : by_kind_[Kind::sycl_queue]) {
      if (is_free(i) && is_users_buffer(groups_[i].owner)) hold(i, groups_[i].owner);
    }
    for (const std::size_t i : by_kind_[Kind::sycl_event]) {
      const Position queue = groups_[i].owner;
      if (!is(queue, Kind::sycl_queue) || !is_free(*queue) || !origin_of(i).by_scheduler) continue;
      if (is_users_buffer(holdings_[i].parent)) hold(*queue, holdings_[i].parent);
    }
    for (const std::size_t i : by_kind_[Kind::sycl_buffer]) holdings_[i].may_be_runtimes |= may_keep_buffers_;
  }

  void explain_contexts() {
    // One that is kept on purpose comes first, so that a leak beside it is shown without the caches.
    for (const bool wants_ignored : {true, false}) {
      for (const Kind kind : kAllKinds) {
        if (!has(kind, trait::keeps_context)) continue;
        for (const std::size_t i : by_kind_[kind]) {
          const Position context = groups_[i].parent;
          if (groups_[i].ignored != wants_ignored || !is_free(i) || !is(context, Kind::sycl_context)) continue;
          if (is_free(*context)) hold(*context, i);
        }
      }
    }
    // A kernel bundle keeps its context too, but its program looks like any cached one. It is blamed only if nothing
    // else explains why the runtime has not let go of its own context.
    std::set<std::size_t> unexplained;
    for (const std::size_t i : by_kind_[Kind::sycl_context]) {
      if (!is_free(i)) continue;
      holdings_[i].may_be_runtimes = origin_of(i).is_default || origin_of(i).is_unknown;
      if (origin_of(i).is_default) unexplained.insert(i);
    }
    for (const Kind kind : {Kind::sycl_program, Kind::sycl_kernel}) {
      for (const std::size_t i : by_kind_[kind]) {
        const Position parent = groups_[i].parent;
        holdings_[i].may_be_runtimes = true;
        if (!parent || !unexplained.contains(*parent) || !origin_of(i).for_bundle) {
          holdings_[i].cached = !hold(i, parent) && is_forked_;
        } else if (is_free(*parent)) {
          hold(*parent, i);
        }
      }
    }
  }

  // A SYCL context that has no Level Zero context of its own works in the driver's, or in one that it was lent.
  Position context_without_its_own() {
    std::set<Position> owners;
    for (const std::size_t i : by_kind_[Kind::context]) owners.insert(groups_[i].owner);
    const std::vector<std::size_t>& contexts = by_kind_[Kind::sycl_context];
    const auto found = std::ranges::find_if(contexts, [&](std::size_t i) { return !owners.contains(i); });
    return found == contexts.end() ? Position() : *found;
  }

  void explain_level_zero() {
    // Level Zero's children stay under their pool or module, so that a rule for it still covers them. It goes with
    // them.
    std::map<std::size_t, std::size_t> owner_of_children;
    for (const ObjectGroup& group : groups_) {
      if (group.by_runtime && group.parent && group.owner && is_free(*group.owner)) {
        owner_of_children.try_emplace(*group.parent, *group.owner);
      }
    }
    const Position any_context = context_without_its_own();
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      const ObjectGroup& group = groups_[i];
      if (layer_of(group.kind) != Layer::level_zero) continue;
      const Position parent = group.parent;
      const bool is_in_held = parent && holdings_[*parent].held;
      const bool goes_with_parent = parent && has(groups_[*parent].kind, trait::covers_children);
      if (!is_in_held || goes_with_parent) holdings_[i].parent = parent;
      if (!group.by_runtime) continue;

      holdings_[i].may_be_runtimes = true;
      Position holder = group.owner;
      if (const auto adopted = owner_of_children.find(i);
          adopted != owner_of_children.end() && has(group.kind, trait::covers_children)) {
        if (!holder) holder = adopted->second;
      }
      if (is_in_held && (goes_with_parent || !holder)) holder = parent;
      const bool may_be_in_any =
          !group.outlived_parent && (!parent || !groups_[*parent].by_runtime) && group.kind != Kind::context;
      if (!holder && may_be_in_any) holder = any_context;
      // A forked child has no record of the context that it inherited.
      holdings_[i].cached =
          !hold(i, holder) && is_forked_ && !parent && group.kind != Kind::context && !group.outlived_parent;
      holdings_[i].slab = holdings_[i].held && group.kind == Kind::memory && is_slab(i);
    }
  }

  bool is_slab(std::size_t i) {
    const ObjectGroup& memory = groups_[i];
    const bool is_its_owners_alone =
        memory.owner && groups_[*memory.owner].count == memory.count && groups_[*memory.owner].bytes == memory.bytes;
    return !is_its_owners_alone && (origin_of(i).by_memory_pool || is(memory.owner, Kind::sycl_usm));
  }

  // An owner comes before what it owns.
  void explain_reserves() {
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      const ObjectGroup& group = groups_[i];
      if (group.is_reserve && !hold(i, group.owner)) holdings_[i].cached = true;
      if (group.owner && holdings_[i].parent == group.owner && holdings_[*group.owner].cached) {
        holdings_[i].cached = true;
      }
    }
  }

  const std::vector<ObjectGroup>& groups_;
  bool is_forked_;
  bool may_keep_buffers_;
  const std::function<Stack(const ObjectGroup&)>& stack_of_;
  std::vector<Holding> holdings_;
  std::map<Kind, std::vector<std::size_t>> by_kind_;
  std::map<ledger::Ref, Origin> origins_;
  std::map<Kind, std::map<Position, std::size_t>> firsts_;
};

}  // namespace

std::vector<Holding> holdings_in(const ledger::Snapshot& snapshot,
                                 const std::function<Stack(const ObjectGroup&)>& stack_of) {
  return Holders(snapshot, stack_of).holdings();
}

}  // namespace zeleak
