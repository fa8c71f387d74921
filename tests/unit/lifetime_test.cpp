// What a create puts on record, and what a release takes off it.
#include <random>

#include "tracked_calls.hpp"

namespace zeleak::tracking {
namespace {

using enum FunctionId;

class Lifetime : public TrackedCalls {};
RUN_ON_BOTH_PATHS(Lifetime);

constexpr W kPage = 1 << 16;

TEST_P(Lifetime, ACreateIsOnRecordUntilItsRelease) {
  line = 7;
  event(64);
  EXPECT_EQ(findings(), (Findings{{"leak event", 1}}));
  EXPECT_EQ(only(Kind::event).function, zeEventCreate);
  EXPECT_EQ(line_of(only(Kind::event).stack), 7U);
  destroy(64);
  EXPECT_EQ(findings(), Findings{});
  EXPECT_EQ(calls_of(zeEventCreate) * calls_of(zeEventDestroy), 1U);
  EXPECT_EQ(slow_calls, GetParam() == PathTaken::slow ? 2U : 0U);
}

TEST_P(Lifetime, AFailedCreateMakesNothing) {
  create(zeEventCreate, {kPool, 0, kOut}, 64, Result::out_of_host_memory);
  EXPECT_EQ(findings(), Findings{});
  EXPECT_EQ(calls_of(zeEventCreate), 0U);
}

TEST_P(Lifetime, NullIsNoObject) {
  event(0);
  call(zeEventCreate, {kPool, 0, 0});
  destroy(0);
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Lifetime, AFailedReleaseReleasesNothing) {
  for (const Result result : {Result::handle_object_in_use, Result::uninitialized, Result::unsupported_feature}) {
    destroy(event(64), result);
    EXPECT_EQ(findings(), (Findings{{"leak event", 1}}));
    destroy(64);
  }
  EXPECT_EQ(findings(), Findings{});
  EXPECT_EQ(calls_of(zeEventDestroy), 3U);
}

TEST_P(Lifetime, AValueMayBeHandedOutAgainWhileItsReleaseIsWithTheDriver) {
  call(zeEventDestroy, {event(64)}, [&](const W* /*words*/) { return event(64) - 64; });
  EXPECT_EQ(findings(), (Findings{{"leak event", 1}}));
}

TEST_P(Lifetime, KindsDoNotShareValues) {
  destroy(event(list(64)));
  EXPECT_EQ(findings(), (Findings{{"leak command_list", 1}}));
}

TEST_P(Lifetime, AChildHasItsParentAndItsParentsDevice) {
  W devices[] = {16, 32};
  std::uint32_t count = 2;
  call(zeDeviceGet, {0, address_of(count), address_of(devices)});
  create(zeCommandQueueCreate, {kContext, 32, 0, kOut}, 64);
  create(zeFenceCreate, {64, 0, kOut}, 128);
  EXPECT_EQ(only(Kind::fence).device, 1U);
  EXPECT_EQ(snapshot().groups.at(only(Kind::fence).parent.value()).kind, Kind::command_queue);
}

TEST_P(Lifetime, ASubDeviceAndATranslatedDeviceKeepTheirNumber) {
  W devices[] = {16, 32};
  std::uint32_t count = 2;
  call(zeDeviceGet, {0, address_of(count), address_of(devices)});
  count = 1;
  create(zeDeviceGetSubDevices, {32, address_of(count), kOut}, 48);
  W translated = 80;
  call(zelLoaderTranslateHandle, {1, 48, address_of(translated)});
  create(zeCommandQueueCreate, {kContext, 80, 0, kOut}, 64);
  EXPECT_EQ(only(Kind::command_queue).device, 1U);
}

TEST_P(Lifetime, AChildStaysOnRecordWhenItsParentGoesAndIsNotTheNextParents) {
  event(64, pool());
  call(zeEventPoolDestroy, {kPool});
  pool();
  EXPECT_TRUE(only(Kind::event).outlived_parent);
  EXPECT_FALSE(only(Kind::event).parent);
}

TEST_P(Lifetime, AnOrphanWhoseValueComesAgainWasFreedWithItsParent) {
  event(64, pool());
  call(zeEventPoolDestroy, {kPool});
  destroy(event(64, pool()));
  EXPECT_EQ(findings(), (Findings{{"leak event_pool", 1}}));
}

TEST_P(Lifetime, EachOpenOfOneValueNeedsItsOwnClose) {
  for (int i = 0; i < 3; ++i) create(zeMemOpenIpcHandle, {kContext, 0, 0, 0, kOut}, kPage);
  call(zeMemCloseIpcHandle, {kContext, kPage});
  EXPECT_EQ(findings(), (Findings{{"leak ipc_memory", 2}}));
}

TEST_P(Lifetime, OfOneValueInTwoContextsTheReleaseMeansItsOwn) {
  memory(kPage, 1, context());
  memory(kPage, 2, context(0x3000));
  call(zeMemFree, {kContext, kPage});
  EXPECT_EQ(only(Kind::memory).bytes, 2U);
  EXPECT_EQ(snapshot().errors.size(), 0U);
}

TEST_P(Lifetime, SomeCreatesReturnAnObjectThatIsLiveAlready) {
  for (int i = 0; i < 2; ++i) create(zetDebugAttach, {0, 0, kOut}, 64);
  EXPECT_EQ(findings(), (Findings{{"leak debug_session", 1}}));
}

TEST_P(Lifetime, AnArrayHoldsAsManyAsTheCallSaysAndNoneIfItOnlyAsked) {
  W groups[] = {64, 128, 192};
  for (const std::uint32_t room : {0U, 3U}) {
    std::uint32_t count = room;
    call(zetDeviceCreateMetricGroupsFromMetricsExp, {0, 0, 0, 0, 0, address_of(count), address_of(groups)},
         [&](const W* /*words*/) { return (count = 2) - 2; });
    EXPECT_EQ(findings(), (room == 0 ? Findings{} : Findings{{"leak metric_group", 2}}));
  }
}

TEST_P(Lifetime, AFailedBuildLeavesALogOnlyIfItWroteOne) {
  W module = 0;
  W log = 999;
  const Args arguments{kContext, 0, 0, address_of(module), address_of(log)};
  call(zeModuleCreate, arguments, returns(Result::module_build_failure));
  EXPECT_EQ(std::pair(log, findings()), std::pair(W{999}, Findings{}));
  call(zeModuleCreate, arguments, [](const W* words) {
    *reinterpret_cast<W*>(words[4]) = 64;
    return static_cast<W>(Result::module_build_failure);
  });
  EXPECT_EQ(std::pair(log, findings()), std::pair(W{64}, Findings{{"leak module_build_log", 1}}));
  EXPECT_EQ(snapshot().counters.logs[index_of(zeModuleCreate)], 1U);
}

TEST_P(Lifetime, DescriptorsGiveNamesAndSizes) {
  W kernel[] = {0, 0, 0, reinterpret_cast<W>("scale")};
  create(zeKernelCreate, {0, address_of(kernel), kOut}, 64);
  EXPECT_EQ(snapshot().names.at(only(Kind::kernel).name), "scale");
  W physical[] = {0, 0, 0, kPage};
  create(zePhysicalMemCreate, {kContext, 0, address_of(physical), kOut}, 64);
  EXPECT_EQ(only(Kind::physical_memory).bytes, kPage);
  W mapped[] = {0x20037, 0, 1 << 30, 3 * kPage};
  W host[] = {0x16, address_of(mapped)};
  create(zeMemAllocHost, {kContext, address_of(host), 2, 0, kOut}, kPage);
  EXPECT_EQ(only(Kind::memory).bytes, 3 * kPage);
}

TEST_P(Lifetime, AnImportInsideAnotherIsNothingAndAnyAddressEndsOne) {
  call(zexDriverImportExternalPointer, {0, kPage, 4 * kPage});
  call(zexDriverImportExternalPointer, {0, 2 * kPage, kPage});
  EXPECT_EQ(findings(), (Findings{{"leak imported_host_pointer", 1}}));
  call(zexDriverReleaseImportedPointer, {0, 3 * kPage});
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Lifetime, AnUnmapOrAFreeEndsTheMappingsWhollyInsideIt) {
  create(zeVirtualMemReserve, {kContext, 0, 4 * kPage, kOut}, kPage);
  for (W page = 1; page <= 4; ++page) call(zeVirtualMemMap, {kContext, page * kPage, kPage, 0, 0, 0});
  call(zeVirtualMemUnmap, {kContext, 8 * kPage, kPage});
  call(zeVirtualMemUnmap, {kContext, kPage, 4 * kPage}, returns(Result::handle_object_in_use));
  call(zeVirtualMemUnmap, {kContext, 2 * kPage, 2 * kPage + 1});
  EXPECT_EQ(findings(), (Findings{{"leak virtual_mapping", 2}, {"leak virtual_reservation", 1}}));
  call(zeVirtualMemFree, {kContext, kPage, 4 * kPage});
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Lifetime, AnObjectIsReleasedUnderTheDriversValueToo) {
  W in_driver = 128;
  call(zelLoaderTranslateHandle, {7, event(64), address_of(in_driver)});
  call(zeEventHostSignal, {in_driver});
  destroy(in_driver);
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Lifetime, TheEndOfACaptureYieldsAGraphUnlessTheProgramOwnsItAlready) {
  call(zeCommandListBeginGraphCaptureExt, {512, 0});
  create(zeCommandListEndGraphCaptureExt, {512, 0, kOut}, 64);
  call(zeCommandListBeginCaptureIntoGraphExt, {512, 64, 0});
  create(zeCommandListEndGraphCaptureExp, {512, kOut, 0}, 128);  // the same graph, by its other value
  EXPECT_EQ(findings(), (Findings{{"leak graph", 1}}));
  call(zeGraphDestroyExp, {128});
  EXPECT_EQ(findings(), Findings{});
}

TEST_P(Lifetime, ACaptureWithUnjoinedForksFailsAndStillYieldsItsGraph) {
  create(zeCommandListEndGraphCaptureExt, {512, 0, kOut}, 64, Result::graph_unjoined_forks);
  create(zeCommandListEndGraphCaptureExt, {512, 0, kOut}, 128, Result::handle_object_in_use);
  W stale = 192;
  call(zeCommandListEndGraphCaptureExt, {512, 0, address_of(stale)}, returns(Result::graph_unjoined_forks));
  EXPECT_EQ(findings(), (Findings{{"leak graph", 1}}));
}

TEST_P(Lifetime, ACallThatEntersTwiceIsOneButACallbacksCallIsItsOwn) {
  event(128);
  call(zeEventDestroy, {event(64)}, [&](const W* /*words*/) {
    return call(
        zeEventDestroy, {64}, [&](const W* /*words*/) { return call(zeEventDestroy, {128}); }, 1);
  });
  EXPECT_EQ(findings(), Findings{});
  EXPECT_EQ(calls_of(zeEventDestroy), 2U);
}

TEST_P(Lifetime, AToolInBetweenMayPassOnASlotOfItsOwn) {
  W out = 0;
  call(zeEventCreate, {kPool, 0, address_of(out)}, [&](const W* /*words*/) { return (out = event(64)) - 64; });
  EXPECT_EQ(findings(), (Findings{{"leak event", 1}}));
  EXPECT_EQ(calls_of(zeEventCreate), 1U);
}

TEST_P(Lifetime, ACallThatAnExceptionEndedEnclosesNoLaterOne) {
  for (std::size_t i = 0; i < 2 * EnclosingCalls::kDepth; ++i) {
    EXPECT_THROW(call(zeEventHostSignal, {64}, [](const W* /*words*/) -> W { throw std::exception(); }),
                 std::exception);
  }
  call(zeEventHostSignal, {64}, [&](const W* words) {
    EXPECT_EQ(state->calls().around(words - 1).size(), 1U);
    return 0;
  });
}

TEST_P(Lifetime, AnObjectHasTheLatestMark) {
  event(64);
  inherited.latest_mark = 5;
  list(128);
  ASSERT_EQ(snapshot(5).groups.size(), 1U);
  EXPECT_EQ(snapshot(5).groups[0].kind, Kind::command_list);
}

TEST_P(Lifetime, OnlyTheNamedCallIsMadeToFailAndSitesAreLearnt) {
  restart({.fail = InjectedCall{zeEventCreate, 2}, .learns_sites = true});
  for (const W value : {64U, 128U, 192U}) event(value);
  EXPECT_EQ(findings(), (Findings{{"leak event", 2}}));
  const ledger::Snapshot now = snapshot();
  EXPECT_EQ(now.injection.value().call, 2U);
  EXPECT_EQ(std::pair(now.sites.at(0).first_call, now.sites.at(0).second_call), std::pair(W{1}, W{2}));

  restart({.fail = InjectedCall{zeEventDestroy, 1}});
  EXPECT_EQ(result_in(call(zeEventDestroy, {event(64)})), Result::handle_object_in_use);
  EXPECT_EQ(findings(), (Findings{{"leak event", 1}}));
}

TEST_P(Lifetime, ADriverIsFoundOnlyIfInitSucceedsWithOne) {
  std::uint32_t drivers = 0;
  call(zeInit, {0}, returns(Result::uninitialized));
  call(zeInitDrivers, {address_of(drivers), 0, 0});
  EXPECT_FALSE(snapshot().traced_anything());
  call(zeInit, {0});
  EXPECT_TRUE(snapshot().traced_anything());
}

// The model is a set of live values, and so knows nothing of either way.
TEST_P(Lifetime, RandomCallsAgreeWithAModel) {
  std::mt19937_64 random(1);
  std::map<W, bool> is_live;
  Findings expected;
  for (int i = 0; i < 20'000; ++i) {
    const W value = (1 + random() % 200) * 64;
    const bool is_known = is_live.contains(value);
    const bool succeeds = random() % 8 != 0;
    const Result result = succeeds ? Result::success : Result::handle_object_in_use;
    if (random() % 4 == 0) {
      call(zeEventHostSignal, {value});
      if (is_known && !is_live[value]) ++expected["use-after-destroy event"];
    } else if ((is_known && is_live[value]) || random() % 16 == 0) {
      destroy(value, result);
      if (!is_known || !is_live[value]) ++expected[is_known ? "double-destroy event" : "unknown-handle event"];
      if (is_known && succeeds) is_live[value] = false;
    } else {
      create(zeEventCreate, {kPool, 0, kOut}, value, result);
      if (succeeds) is_live[value] = true;
    }
  }
  for (const auto& [value, live] : is_live) expected["leak event"] += live ? 1 : 0;
  EXPECT_EQ(findings(), expected);
}

}  // namespace
}  // namespace zeleak::tracking
