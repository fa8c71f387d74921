// Each rule of ownership on a small snapshot, with the case in which it must not apply.
#include "ownership/ownership.hpp"

#include <gtest/gtest.h>

#include "ownership/rules.hpp"

namespace zeleak::ownership {
namespace {

using ledger::ObjectGroup;
using ledger::Relation;

class Owners : public testing::Test {
 protected:
  // Each group is from a line of its own, unless it names another's stack.
  Node add(ObjectGroup group, Purpose purpose = Purpose::program) {
    if (group.stack == 0) group.stack = static_cast<ledger::Ref>(snapshot.groups.size() + 1);
    if (group.count == 0) group.count = 1;
    snapshot.stacks[group.stack].ref = group.stack;
    purposes_[group.stack] = purpose;
    snapshot.groups.push_back(group);
    return snapshot.groups.size() - 1;
  }
  Node in_context(Kind kind, Purpose purpose = Purpose::program) {
    return add({.kind = kind, .parent = context}, purpose);
  }
  Node event_on(MaybeNode queue, ObjectGroup facts = {}, Purpose purpose = Purpose::program) {
    std::tie(facts.kind, facts.parent, facts.related, facts.relation) =
        std::tuple(Kind::sycl_event, context, queue, Relation::queue);
    return add(facts, purpose);
  }
  Node made_for(Kind kind, MaybeNode owner, MaybeNode parent = {}) {
    return add({.kind = kind, .parent = parent, .related = owner, .relation = Relation::made_for, .by_runtime = true});
  }
  Node reserve(std::uint64_t count, std::uint64_t largest, std::uint64_t bytes, std::string_view pool = "arena") {
    snapshot.names[1] = pool;
    snapshot.most_reserves_in_use.try_emplace(1, 1);
    return add({.kind = Kind::memory,
                .is_reserve = true,
                .reserve_of = 1,
                .count = count,
                .bytes = bytes,
                .largest = largest});
  }
  ObjectGroup& at(Node node) { return snapshot.groups[node]; }

  Holding holding(Node node) {
    evidence.caller_of = [&](const ObjectGroup& group) {
      return Caller{purposes_.at(group.stack), std::to_string(group.stack)};
    };
    return holdings_in(snapshot, evidence).at(node);
  }
  Ownership class_of(Node node) { return holding(node).ownership; }
  MaybeNode holder_of(Node node) { return class_of(node) == Ownership::held ? holding(node).parent : std::nullopt; }

 private:
  std::map<ledger::Ref, Purpose> purposes_;

 protected:
  ledger::Snapshot snapshot;
  Evidence evidence;
  Node context = add({.kind = Kind::sycl_context}, Purpose::default_context);
};

TEST_F(Owners, ABufferHoldsItsSubBuffers) {
  const Node buffer = in_context(Kind::sycl_buffer);
  EXPECT_EQ(holder_of(add({.kind = Kind::sycl_buffer, .parent = buffer})), buffer);
  EXPECT_EQ(class_of(buffer), Ownership::leaked);
}

TEST_F(Owners, AContextAndAGraphHoldTheirParts) {
  EXPECT_EQ(holder_of(in_context(Kind::sycl_usm, Purpose::context)), context);
  EXPECT_EQ(class_of(in_context(Kind::sycl_usm)), Ownership::leaked);
  const Node part = in_context(Kind::sycl_queue, Purpose::graph);
  EXPECT_EQ(class_of(part), Ownership::kept);
  const Node graph = in_context(Kind::sycl_graph);
  EXPECT_EQ(holder_of(part), graph);
}

TEST_F(Owners, AQueueHoldsScratchUntilTheRuntimeShutsDown) {
  in_context(Kind::sycl_queue);
  const Node queue = add({.kind = Kind::sycl_queue, .parent = context, .with_scratch = true});
  const Node scratch = add({.kind = Kind::sycl_buffer, .parent = context, .with_scratch = true});
  EXPECT_EQ(holder_of(scratch), queue);
  snapshot.exit_status = 0;
  EXPECT_EQ(class_of(scratch), Ownership::leaked);
}

TEST_F(Owners, AnEventHoldsItsDependencies) {
  const Node later = event_on({});
  EXPECT_EQ(holder_of(add({.kind = Kind::sycl_event, .related = later, .relation = Relation::dependent})), later);
  EXPECT_EQ(class_of(later), Ownership::leaked);
}

TEST_F(Owners, AQueueHoldsItsLatestEventUnlessThatLineLeftOthers) {
  const Node queue = in_context(Kind::sycl_queue);
  const Node latest = event_on(queue, {.is_latest = true});
  EXPECT_EQ(class_of(event_on(queue)), Ownership::leaked);
  EXPECT_EQ(holder_of(latest), queue);
  event_on(queue, {.stack = at(latest).stack});
  EXPECT_EQ(class_of(latest), Ownership::leaked);
}

TEST_F(Owners, EachOfManyQueuesHasALatestEvent) {
  const Node queues = add({.kind = Kind::sycl_queue, .parent = context, .count = 50});
  EXPECT_EQ(holder_of(event_on(queues, {.is_latest = true, .count = 50})), queues);
}

TEST_F(Owners, AHostTaskExplainsOnlyAsManyEventsAsItWaitedFor) {
  const Node queue = in_context(Kind::sycl_queue);
  const Node events = event_on(queue, {.awaited_by_runtime = true, .count = 50});
  const Node of_gone_queue = event_on({}, {.awaited_by_runtime = true});
  snapshot.widest_runtime_wait = 1;
  EXPECT_EQ(class_of(events), Ownership::leaked);
  EXPECT_EQ(holder_of(of_gone_queue), queue);
  snapshot.widest_runtime_wait = 50;
  EXPECT_EQ(holder_of(events), queue);
}

TEST_F(Owners, ABufferHoldsAFewOfTheSchedulersEventsAndTheirQueue) {
  const Node queue = in_context(Kind::sycl_queue);
  const Node buffer = in_context(Kind::sycl_buffer);
  EXPECT_EQ(class_of(queue), Ownership::leaked);
  for (const Purpose purpose : {Purpose::scheduler, Purpose::unnamed}) {
    EXPECT_EQ(holder_of(event_on(queue, {.count = 24}, purpose)), buffer);
    EXPECT_EQ(class_of(event_on(queue, {.count = 50}, purpose)), Ownership::leaked);
  }
  EXPECT_EQ(holder_of(queue), buffer);
}

TEST_F(Owners, AtExitAnEventWithNoNamesIsTheSchedulersOnlyBesideABuffer) {
  const Node queue = in_context(Kind::sycl_queue);
  const Node events = event_on(queue, {.count = 3}, Purpose::unnamed);
  EXPECT_EQ(holder_of(events), queue);
  snapshot.exit_status = 0;
  EXPECT_EQ(class_of(events), Ownership::leaked);
  const Node buffer = in_context(Kind::sycl_buffer);
  EXPECT_EQ(holder_of(events), buffer);
}

TEST_F(Owners, EventsOfTheRuntimesThreadPileUpOnlyWhileItRuns) {
  const Node events = event_on({}, {.count = 50}, Purpose::runtime_thread);
  EXPECT_EQ(class_of(events), Ownership::kept);
  snapshot.exit_status = 0;
  EXPECT_EQ(class_of(events), Ownership::leaked);
}

TEST_F(Owners, AShortStackHidesNoEventUnderAQueue) {
  EXPECT_EQ(class_of(event_on(in_context(Kind::sycl_queue), {}, Purpose::cut_off)), Ownership::kept);
}

TEST_F(Owners, ABufferHoldsTheQueueThatFirstUsedIt) {
  const Node buffer = in_context(Kind::sycl_buffer);
  EXPECT_EQ(holder_of(add({.kind = Kind::sycl_queue, .related = buffer, .relation = Relation::first_buffer})), buffer);
}

TEST_F(Owners, ABufferWhoseReleaseWasPutOffIsKept) {
  const Node buffer = in_context(Kind::sycl_buffer);
  snapshot.may_keep_buffers = true;
  EXPECT_EQ(class_of(buffer), Ownership::kept);
}

TEST_F(Owners, AnObjectHoldsItsContextButMemoryDoesNot) {
  in_context(Kind::sycl_usm);
  EXPECT_EQ(class_of(context), Ownership::kept);
  EXPECT_EQ(class_of(add({.kind = Kind::sycl_context})), Ownership::leaked);
  const Node queue = in_context(Kind::sycl_queue);
  EXPECT_EQ(holder_of(context), queue);
  const Node ignored = add({.kind = Kind::sycl_event, .ignored = true, .parent = context});
  EXPECT_EQ(holder_of(context), ignored);
}

TEST_F(Owners, AContextHoldsItsCodeUnlessOnlyABundleExplainsIt) {
  const Node cached = in_context(Kind::sycl_program);
  const Node bundle = in_context(Kind::sycl_program, Purpose::bundle);
  EXPECT_EQ(holder_of(cached), context);
  EXPECT_EQ(holder_of(context), bundle);
  in_context(Kind::sycl_queue);
  EXPECT_EQ(holder_of(bundle), context);
}

TEST_F(Owners, LevelZerosObjectsGoWithWhatTheyWereMadeFor) {
  const Node own_context = made_for(Kind::context, context);
  const Node event = event_on({});
  const Node pool = made_for(Kind::event_pool, {}, own_context);
  const Node part = made_for(Kind::event, event, pool);
  EXPECT_EQ(holder_of(own_context), context);
  EXPECT_EQ(holder_of(pool), event);
  EXPECT_EQ(holder_of(part), pool);
  EXPECT_EQ(holder_of(made_for(Kind::command_list, {}, own_context)), own_context);
  const Holding programs = holding(add({.kind = Kind::memory, .parent = own_context}));
  EXPECT_EQ(std::pair(programs.ownership, programs.parent), std::pair(Ownership::leaked, MaybeNode()));
}

TEST_F(Owners, MemoryIsASlabUnlessItIsItsOwnersAlone) {
  const Node memory = made_for(Kind::memory, in_context(Kind::sycl_usm));
  EXPECT_FALSE(holding(memory).slab);
  at(memory).bytes = 4096;
  EXPECT_TRUE(holding(memory).slab);
}

TEST_F(Owners, ALostEventHoldsAFewOfTheAdaptersEvents) {
  const Node orphan = add({.kind = Kind::event, .outlived_parent = true, .by_runtime = true, .count = 2});
  EXPECT_EQ(class_of(orphan), Ownership::kept);
  const Node lost = add({.kind = Kind::sycl_event, .outlived_parent = true});
  EXPECT_EQ(holder_of(orphan), lost);
  at(orphan).count = 3;
  EXPECT_EQ(class_of(orphan), Ownership::kept);
}

TEST_F(Owners, ABlockHoldsItsReserve) {
  const Node block = add({.kind = Kind::pool_block});
  const Node memory = reserve(1, 8, 8);
  EXPECT_EQ(class_of(memory), Ownership::cached);
  at(memory).related = block;
  EXPECT_EQ(holder_of(memory), block);
}

TEST_F(Owners, FarMoreIdleReservesThanWereEverInUseAreALeak) {
  const Node idle = reserve(17, 1, 17);
  EXPECT_EQ(class_of(idle), Ownership::leaked);
  snapshot.most_reserves_in_use[1] = 5;
  EXPECT_EQ(class_of(idle), Ownership::cached);
}

TEST_F(Owners, AReserveForEachPowerOfTwoIsACache) {
  EXPECT_EQ(class_of(reserve(30, 1 << 29, (1 << 30) - 1)), Ownership::cached);
}
TEST_F(Owners, PyTorchsReservesAreACache) { EXPECT_EQ(class_of(reserve(99, 1, 99, kTorchPool)), Ownership::cached); }

TEST_F(Owners, ExitSkipsAFewObjectsOfALineAndNoMemory) {
  const Node queue = in_context(Kind::sycl_queue);
  EXPECT_EQ(class_of(queue), Ownership::leaked);
  evidence.exit_skipped_frames = true;
  EXPECT_EQ(class_of(queue), Ownership::skipped_by_exit);
  EXPECT_EQ(class_of(in_context(Kind::sycl_usm)), Ownership::leaked);
  const Node events = event_on({}, {.count = kMostGuessed});
  EXPECT_EQ(class_of(events), Ownership::skipped_by_exit);
  event_on(queue, {.stack = at(events).stack});
  EXPECT_EQ(class_of(events), Ownership::leaked);
}

TEST_F(Owners, AForkedChildsCachesAreNoLeak) {
  const Node program = add({.kind = Kind::sycl_program});
  EXPECT_EQ(class_of(program), Ownership::kept);
  snapshot.is_forked = true;
  EXPECT_EQ(class_of(program), Ownership::cached);
}

TEST_F(Owners, WhatPythonReachesAtExitIsNoLeak) {
  snapshot.has_daemons = snapshot.python_was_asked = true;
  const auto with_holder = [&](std::optional<std::string> holder) {
    const std::size_t memory = in_context(Kind::sycl_usm);
    snapshot.groups[memory].holder = std::move(holder);
    return memory;
  };
  const std::size_t kept = with_holder("train.KEPT");
  EXPECT_EQ(class_of(kept), Ownership::reachable);
  EXPECT_EQ(class_of(with_holder("")), Ownership::leaked);
  EXPECT_EQ(class_of(with_holder(std::nullopt)), Ownership::beside_daemon);
  snapshot.python_was_asked = false;
  EXPECT_EQ(class_of(kept), Ownership::leaked);
}

TEST_F(Owners, OnlySyclsObjectsAreCutShort) {
  evidence.is_cut_short = true;
  EXPECT_EQ(class_of(in_context(Kind::sycl_usm)), Ownership::cut_short);
  EXPECT_EQ(class_of(add({.kind = Kind::memory})), Ownership::leaked);
}

TEST_F(Owners, NoRuleClosesACircle) {
  const Node queue = in_context(Kind::sycl_queue);
  Graph graph(snapshot, {});
  EXPECT_TRUE(graph.hold(context, queue));
  EXPECT_FALSE(graph.hold(queue, context));
  EXPECT_FALSE(graph.hold(queue, queue));
}

Frame in_sycl(const std::string& function) { return {.function = function, .module = "/lib/libsycl.so.8"}; }
Frame in_libc() { return {.module = "/lib/libc.so.6"}; }
Frame in_program(const std::string& function) { return {.function = function, .module = "/app"}; }

TEST(Callers, HaveThePurposeThatTheRuntimesFramesShow) {
  const auto purpose = [](const Stack& stack, Kind kind = Kind::sycl_event) { return caller_in(stack, kind).purpose; };
  const Frame own = in_program("main");
  EXPECT_EQ(purpose({in_sycl("sycl::queue::submit(sycl::detail::Scheduler::Lock)"), own}), Purpose::program);
  EXPECT_EQ(purpose({in_sycl("sycl::detail::Scheduler::addCG()"), own}), Purpose::scheduler);
  EXPECT_EQ(purpose({in_sycl("sycl::queue::submit()"), in_program("MyCommand::run()")}), Purpose::program);
  EXPECT_EQ(purpose({in_sycl(""), own}), Purpose::unnamed);
  EXPECT_EQ(purpose({in_sycl(""), in_sycl("sycl::handler::finalize()"), own}, Kind::sycl_usm), Purpose::context);
  EXPECT_EQ(purpose({in_sycl("sycl::handler::finalize()"), own}), Purpose::program);
  EXPECT_EQ(purpose({in_sycl("sycl::queue::queue()"), own}, Kind::sycl_context), Purpose::default_context);
  EXPECT_EQ(purpose({in_sycl("worker()"), in_libc()}), Purpose::runtime_thread);
  EXPECT_EQ(purpose({in_sycl("sycl::queue::submit()")}), Purpose::cut_off);
  EXPECT_EQ(purpose({}), Purpose::cut_off);
}

TEST(Callers, OfExitSkipFramesUnlessMainHasReturned) {
  EXPECT_TRUE(skips_frames({in_libc(), in_program("main"), in_libc(), in_program("_start")}));
  EXPECT_FALSE(skips_frames({in_libc(), in_libc(), in_program("_start")}));
  EXPECT_FALSE(skips_frames({in_libc(), in_libc(), in_program("")}));
  EXPECT_FALSE(skips_frames({in_libc(), in_program("Py_Exit"), in_program("main"), in_libc()}));
  EXPECT_FALSE(skips_frames({}));
}

}  // namespace
}  // namespace zeleak::ownership
