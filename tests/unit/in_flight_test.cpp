// Which work is in flight, after the calls that order it in unusual ways or hide its order.
#include "tracked_calls.hpp"

namespace zeleak::tracking {
namespace {

class InFlight : public TrackedCalls {
 protected:
  static constexpr W kFirst = 0x4000;
  static constexpr W kSecond = 0x5000;
  static constexpr W kEvent = 0x6000;
  static constexpr W kOtherEvent = 0x7000;

  InFlight() { start(); }

  void start() {
    restart({.check_uses = true});
    context();
    pool();
    event(kEvent);
    event(kOtherEvent);
    for (const W stream : {kFirst, kSecond}) {
      create(FunctionId::zeCommandListCreateImmediate, {kContext, 0, 0, kOut}, stream);
    }
  }

  W fill(W stream, W signal = 0, W wait = 0) {
    const W block = memory(next_ += W{1} << 32, 64);
    call(FunctionId::zeCommandListAppendMemoryFill,
         {stream, block, 8, 1, 64, signal, wait != 0 ? 1U : 0U, address_of(wait)});
    return block;
  }

  // Frees it.
  bool is_in_flight(W block) {
    const std::uint64_t before = findings()["released-in-flight memory"];
    call(FunctionId::zeMemFree, {kContext, block});
    return findings()["released-in-flight memory"] != before;
  }

  void wait_for(W awaited) { call(FunctionId::zeEventHostSynchronize, {awaited, 0}); }
  std::size_t notes() { return snapshot().notes.size(); }

 private:
  W next_ = 0;
};
RUN_ON_BOTH_PATHS(InFlight);

TEST(Commands, AreAllClassified) {
  std::size_t appends = 0;
  for (const Function& row : kCatalogue) {
    const std::string_view name = row.name;
    if (row.layer != Layer::level_zero || !contains(name, "Append") || name.ends_with("Callback")) continue;
    EXPECT_NE(command_of(row).action, Action::none) << name << " needs a case in src/api/commands.cpp";
    ++appends;
  }
  EXPECT_GT(appends, 45U);
}

TEST_P(InFlight, EndsWithAWaitForAnEventThatWasSignalledWithParameters) {
  for (const bool waits : {false, true}) {
    start();
    call(FunctionId::zeCommandListAppendSignalEvent, {kSecond, kEvent});
    const W block = fill(kFirst);
    call(FunctionId::zeCommandListAppendSignalEventWithParameters, {kFirst, 0, kEvent});
    W awaited = kEvent;
    call(FunctionId::zeCommandListAppendWaitOnEventsWithParameters, {kSecond, 0, waits ? 1U : 0U, address_of(awaited)});
    call(FunctionId::zeCommandListHostSynchronize, {kSecond, 0});
    EXPECT_EQ(is_in_flight(block), !waits);
  }
}

TEST_P(InFlight, IsKnownForIntelsCopyAndFill) {
  for (const bool waits : {false, true}) {
    start();
    const W source = memory(1 << 20, 64);
    const W target = memory(2 << 20, 64);
    W awaited = kEvent;
    call(FunctionId::zexCommandListAppendMemoryFillWithParameters, {kFirst, source, 8, 1, 64, 0, kEvent, 0, 0});
    call(FunctionId::zexCommandListAppendMemoryCopyWithParameters,
         {kSecond, target, 8, 65, 0, 1, address_of(awaited), kOtherEvent});
    if (waits) wait_for(kOtherEvent);
    EXPECT_EQ(is_in_flight(source), !waits);
    EXPECT_EQ(is_in_flight(target), !waits);
    EXPECT_EQ(findings()["out-of-bounds memory"], 1U);
  }
}

TEST_P(InFlight, EndsWithAWaitForACounterBasedEvent) {
  const W counter = create(FunctionId::zexCounterBasedEventCreate2, {kContext, 0, 0, kOut}, 0x8000);
  const W earlier = fill(kFirst);
  const W signalling = fill(kFirst, counter);
  const W later = fill(kFirst);
  wait_for(counter);
  EXPECT_FALSE(is_in_flight(earlier));
  EXPECT_FALSE(is_in_flight(signalling));
  EXPECT_TRUE(is_in_flight(later));
}

TEST_P(InFlight, IsUnknownOnlyBehindASharedEvent) {
  const std::pair<FunctionId, Args> ways[] = {{FunctionId::zexCounterBasedEventGetIpcHandle, {kEvent, 0}},
                                              {FunctionId::zeEventCounterBasedGetIpcHandle, {kEvent, 0}},
                                              {FunctionId::zexEventGetDeviceAddress, {kEvent, 0, 0}},
                                              {FunctionId::zeEventCounterBasedGetDeviceAddress, {kEvent, 0, 0}},
                                              {FunctionId::zeEventPoolGetIpcHandle, {kPool, 0}}};
  for (const auto& [function, arguments] : ways) {
    start();
    const W elsewhere = fill(kSecond);
    const W before = fill(kFirst, kEvent);
    call(function, arguments);
    EXPECT_FALSE(is_in_flight(before)) << name_of(function);
    EXPECT_FALSE(is_in_flight(fill(kFirst, kEvent))) << name_of(function);
    EXPECT_EQ(is_in_flight(fill(kFirst, event(0x9000))), function != FunctionId::zeEventPoolGetIpcHandle)
        << name_of(function);
    EXPECT_TRUE(is_in_flight(elsewhere)) << name_of(function);
    EXPECT_EQ(notes(), 1U);
  }
}

TEST_P(InFlight, OutlastsAWaitForAnotherProcess) {
  const W theirs = event(0x9000, create(FunctionId::zeEventPoolOpenIpcHandle, {kContext, 0, kOut}, 0x8000));
  const W own = fill(kFirst);
  wait_for(theirs);
  EXPECT_FALSE(is_in_flight(fill(kSecond, theirs)));
  EXPECT_TRUE(is_in_flight(own));
}

TEST_P(InFlight, IsUnknownOnlyBehindMemoryThatIsWatched) {
  const W elsewhere = fill(kSecond);
  const W flag = fill(kFirst);
  call(FunctionId::zexCommandListAppendWaitOnMemory,
       {create(FunctionId::zeCommandListCreateImmediate, {kContext, 0, 0, kOut}, 0x8000), 0, flag, 1, 0});
  EXPECT_FALSE(is_in_flight(flag));
  const W before_write = fill(kFirst);
  call(FunctionId::zexCommandListAppendWriteToMemory, {kFirst, 0, 8, 1});
  EXPECT_FALSE(is_in_flight(before_write));
  EXPECT_TRUE(is_in_flight(elsewhere));
}

TEST_P(InFlight, LeavesOutOnlyWhatACaptureTakes) {
  const W third = create(FunctionId::zeCommandListCreateImmediate, {kContext, 0, 0, kOut}, 0x8000);
  call(FunctionId::zeCommandListBeginGraphCaptureExp, {kFirst, 0});
  EXPECT_FALSE(is_in_flight(fill(kFirst, kEvent)));
  EXPECT_FALSE(is_in_flight(fill(kSecond, 0, kEvent)));
  EXPECT_FALSE(is_in_flight(fill(kSecond)));
  EXPECT_TRUE(is_in_flight(fill(third)));
  create(FunctionId::zeCommandListEndGraphCaptureExp, {kFirst, kOut, 0}, 0x9000);
  EXPECT_TRUE(is_in_flight(fill(kSecond)));
  const W before_graph = fill(kFirst);
  call(FunctionId::zeCommandListAppendGraphExp, {kFirst, 0xa000, 0, 0, 0, 0});
  wait_for(kEvent);
  EXPECT_FALSE(is_in_flight(before_graph));
  EXPECT_EQ(notes(), 1U);
}

TEST_P(InFlight, LeavesOutOnlyAListThatWasChanged) {
  for (const bool changes : {false, true}) {
    start();
    const W queue = create(FunctionId::zeCommandQueueCreate, {kContext, 0, 0, kOut}, 0x8000);
    W recorded = list(0x9000);
    const W block = fill(recorded);
    const W elsewhere = fill(kFirst);
    if (changes) call(FunctionId::zeCommandListUpdateMutableCommandsExp, {recorded, 0});
    call(FunctionId::zeCommandQueueExecuteCommandLists, {queue, 1, address_of(recorded), 0});
    EXPECT_EQ(is_in_flight(block), !changes);
    EXPECT_TRUE(is_in_flight(elsewhere));
    EXPECT_EQ(notes(), changes ? 1U : 0U);
  }
}

TEST_P(InFlight, SendsOnlyTheReleaseOfWhatItNamesByTheSlowPath) {
  const W pending = event(0x9000);
  fill(kFirst, kEvent);
  fill(kSecond, pending);
  wait_for(kEvent);
  slow_calls = 0;
  destroy(kEvent);
  destroy(kOtherEvent);
  EXPECT_EQ(slow_calls, GetParam() == PathTaken::slow ? 2U : 0U);
  EXPECT_EQ(findings()["released-in-flight event"], 0U);
  destroy(pending);
  EXPECT_EQ(findings()["released-in-flight event"], 1U);
}

TEST_P(InFlight, KeepsTheOrderOfAListThatIsExecutedAgain) {
  const W queue = create(FunctionId::zeCommandQueueCreate, {kContext, 0, 0, kOut}, 0x8000);
  W recorded = list(0x9000);
  const W before_barrier = fill(recorded);
  call(FunctionId::zeCommandListAppendBarrier, {recorded, 0, 0, 0});
  const W beside_signal = fill(recorded);
  const W signalling = fill(recorded, kEvent);
  const W last = fill(recorded);
  for (int i = 0; i < 2; ++i) call(FunctionId::zeCommandQueueExecuteCommandLists, {queue, 1, address_of(recorded), 0});
  wait_for(kEvent);
  EXPECT_FALSE(is_in_flight(before_barrier));
  EXPECT_FALSE(is_in_flight(signalling));
  EXPECT_TRUE(is_in_flight(beside_signal));
  EXPECT_TRUE(is_in_flight(last));
}

// If each of its commands went on record each time, they would push the first list's out of the history.
TEST_P(InFlight, TakesARunOfCommandsWithNoEventAsOne) {
  const W queue = create(FunctionId::zeCommandQueueCreate, {kContext, 0, 0, kOut}, 0x8000);
  W first = list(0x9000);
  W long_list = list(0xa000);
  const W early = fill(first);
  const W block = fill(long_list);
  for (int i = 0; i < 1000; ++i) call(FunctionId::zeCommandListAppendMemoryFill, {long_list, block, 8, 1, 64, 0, 0, 0});
  call(FunctionId::zeCommandQueueExecuteCommandLists, {queue, 1, address_of(first), 0});
  for (int i = 0; i < 20; ++i) {
    call(FunctionId::zeCommandQueueExecuteCommandLists, {queue, 1, address_of(long_list), 0});
  }
  EXPECT_TRUE(is_in_flight(early));
  EXPECT_TRUE(is_in_flight(block));
  call(FunctionId::zeCommandQueueExecuteCommandLists, {queue, 1, address_of(long_list), 0});
  EXPECT_EQ(findings()["use-after-destroy memory"], 1U);
}

TEST_P(InFlight, LeavesOutACommandThatTheDriverRefused) {
  const W accepted = fill(kFirst);
  const W refused = memory(1 << 20, 64);
  call(FunctionId::zeCommandListAppendMemoryFill, {kFirst, refused, 8, 1, 64, 0, 0, 0}, returns(Result::uninitialized));
  EXPECT_FALSE(is_in_flight(refused));
  EXPECT_TRUE(is_in_flight(accepted));
}

TEST(Locks, MayNotBeHeldWhileAStackIsTaken) {
  os::Mutex mutex;
  const std::lock_guard lock(mutex);
  EXPECT_DEBUG_DEATH(os::HeldLocks::expect_none(), "count_ == 0");
}

}  // namespace
}  // namespace zeleak::tracking
