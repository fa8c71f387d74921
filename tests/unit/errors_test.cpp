// Lifetime errors, each beside the calls that only look like it.
#include "tracked_calls.hpp"

namespace zeleak::tracking {
namespace {

using enum FunctionId;

class Errors : public TrackedCalls {
 protected:
  void look_up_extension(const char* name, W answer) {
    call(zeDriverGetExtensionFunctionAddress, {0, reinterpret_cast<W>(name), address_of(answer)});
  }
};
RUN_ON_BOTH_PATHS(Errors);

constexpr W kBlock = 1 << 20;

TEST_P(Errors, ADoubleDestroyHasThreeStacksAndIsOnRecordBeforeTheDriverSeesIt) {
  event(64);
  line = 2;
  destroy(64);
  line = 3;
  call(zeEventDestroy, {64}, [&](const W* /*words*/) {
    EXPECT_EQ(findings(), (Findings{{"double-destroy event", 1}}));
    return 0;
  });
  const ledger::Error error = snapshot().errors.at(0);
  EXPECT_EQ((Args{line_of(error.created_stack), line_of(error.destroyed_stack), line_of(error.stack)}),
            (Args{1, 2, 3}));
}

TEST_P(Errors, AReusedValueIsANewObject) {
  for (int i = 0; i < 3; ++i) {
    call(zeEventHostSignal, {event(64)});
    destroy(64);
  }
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Errors, RepeatsAtOneSiteAreOneError) {
  destroy(event(64));
  for (const W site : {1U, 1U, 2U}) {
    line = site;
    call(zeEventHostSignal, {64});
  }
  EXPECT_EQ(findings(), (Findings{{"use-after-destroy event", 3}}));
  EXPECT_EQ(snapshot().errors.size(), 2U);
}

TEST_P(Errors, AWaitListIsCheckedUpToItsCountWhoseUpperHalfMeansNothing) {
  W events[] = {event(64), event(128)};
  destroy(128);
  call(zeCommandListAppendBarrier, {0, 0, 0xffffffff00000001, address_of(events)});
  EXPECT_EQ(findings(), (Findings{{"leak event", 1}}));
  call(zeCommandListAppendBarrier, {0, 0, 2, address_of(events)});
  EXPECT_EQ(findings().at("use-after-destroy event"), 1U);
}

TEST_P(Errors, UsesAreCheckedOnRequestButCreatesAlways) {
  restart({.check_uses = false});
  destroy(event(64, pool()));
  call(zeEventPoolDestroy, {kPool});
  call(zeEventHostSignal, {64});
  create(zeEventCreate, {kPool, 0, kOut}, 0, Result::uninitialized);
  EXPECT_EQ(findings(), (Findings{{"use-after-destroy event_pool", 1}}));
}

TEST_P(Errors, ACallbackMayUseWhatIsBeingReleased) {
  call(zeEventDestroy, {event(64)}, [&](const W* /*words*/) { return call(zeEventQueryStatus, {64}); });
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Errors, AChildIsUsedOrReleasedAfterItsParent) {
  call(zeEventHostSignal, {event(64, pool())});
  line = 2;
  call(zeEventPoolDestroy, {kPool});
  line = 3;
  call(zeEventHostSignal, {64});
  destroy(64);
  EXPECT_EQ(findings(), (Findings{{"parent-destroyed-first event", 2}}));
  EXPECT_EQ(line_of(snapshot().errors.at(0).destroyed_stack), 2U);
}

TEST_P(Errors, ALogAndACloneMayOutliveTheirParents) {
  W log = 0;
  call(zeModuleCreate, {context(), 0, 0, 0, address_of(log)},
       [](const W* words) { return (*reinterpret_cast<W*>(words[4]) = 64) - 64; });
  create(zeCommandListCreateCloneExp, {list(128), kOut}, 192);
  call(zeCommandListDestroy, {128});
  call(zeContextDestroy, {kContext});
  call(zeModuleBuildLogDestroy, {log});
  call(zeCommandListDestroy, {192});
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Errors, AFreeThroughAnInnerAddressFreesTheWholeAndOnePastItsEndNothing) {
  memory(kBlock, 64);
  call(zeMemFree, {kContext, kBlock + 64});
  call(zeMemFree, {kContext, kBlock + 1}, returns(Result::handle_object_in_use));
  call(zeMemFree, {kContext, kBlock + 63});
  EXPECT_EQ(findings(), (Findings{{"interior-free memory", 2}, {"unknown-handle memory", 1}}));
}

TEST_P(Errors, MemoryIsFreedThroughAnotherContext) {
  call(zeMemFree, {context(), memory(kBlock, 64)});
  call(zeMemFree, {0x9000, memory(kBlock, 64)});  // a context that was never seen may be the same by another value
  EXPECT_EQ(snapshot().errors.size(), 0U);
  memory(kBlock, 64);
  call(zeMemFree, {context(0x3000), kBlock});
  EXPECT_EQ(findings(), (Findings{{"wrong-context memory", 1}, {"leak context", 2}}));
}

TEST_P(Errors, TheOtherReleaseOfAFamilyWorksAndIsAWarning) {
  call(zeEventPoolCloseIpcHandle, {pool()});
  call(zeEventPoolDestroy, {create(zeEventPoolOpenIpcHandle, {kContext, 0, kOut}, 64)});
  EXPECT_EQ(findings(), (Findings{{"wrong-release event_pool", 1}, {"wrong-release ipc_event_pool", 1}}));
}

TEST_P(Errors, OnlyAForkedChildMayReleaseWhatItNeverCreated) {
  destroy(64);
  EXPECT_EQ(findings(), (Findings{{"unknown-handle event", 1}}));
  restart({.is_forked = true});
  destroy(64);
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Errors, ABorrowedHandleAtAnOldAddressIsLive) {
  call(zeContextDestroy, {context()});
  call(zeDriverGetDefaultContext, {0}, [](const W* /*words*/) { return kContext; });
  call(zeEventPoolDestroy, {pool()});
  create(zeEventGetEventPool, {0, kOut}, kPool);
  destroy(event(64));
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Errors, UninitializedAloneWithdrawsNoError) {
  destroy(event(64));
  destroy(64, Result::uninitialized);
  call(zeEventHostSignal, {64}, returns(Result::uninitialized));
  EXPECT_EQ(findings(), (Findings{{"double-destroy event", 1}, {"use-after-destroy event", 1}}));
}

TEST_P(Errors, AfterShutdownAReleaseIsLateAndNothingIsAnError) {
  destroy(event(64));
  event(128);
  inherited.shutdown_has_begun = true;
  for (const W value : {64U, 128U, 128U}) destroy(value, Result::uninitialized);
  EXPECT_EQ(findings(), (Findings{{"late-destroy event", 1}}));
}

TEST_P(Errors, AReleaseThatSucceedsShowsThatTheOneBeforeWasNotLate) {
  memory(kBlock, 64);
  inherited.shutdown_has_begun = true;
  call(zeMemFreeExt, {kContext, 0, kBlock}, returns(Result::uninitialized));
  call(zeMemFree, {kContext, kBlock});
  EXPECT_EQ(findings(), Findings{});
  call(zeMemFree, {kContext, kBlock});
  EXPECT_EQ(findings(), (Findings{{"double-destroy memory", 1}}));
}

TEST_P(Errors, ALoaderThatStartsAgainHasNotShutDown) {
  inherited.shutdown_has_begun = true;
  call(zeInit, {0});
  destroy(event(64), Result::uninitialized);
  EXPECT_EQ(findings(), (Findings{{"leak event", 1}}));
}

TEST_P(Errors, WhereAnUnknownFunctionMayCreateOnlyARefusedCallProvesAnError) {
  for (const bool in_loader : {true, false}) {
    restart(in_loader ? Policy{.loader_has_unknown_acquire = [] { return true; }} : Policy{});
    look_up_extension("zexWidgetCreate", in_loader ? 0 : 8);
    destroy(event(64));
    destroy(64);
    EXPECT_EQ(findings(), Findings{});
    destroy(64, Result::handle_object_in_use);
    EXPECT_EQ(findings(), (Findings{{"double-destroy event", 1}}));
  }
}

TEST_P(Errors, AfterAGapNothingIsAnError) {
  writer->journal.note_missed_call();
  destroy(64);
  EXPECT_EQ(findings(), Findings{});
}

}  // namespace
}  // namespace zeleak::tracking
