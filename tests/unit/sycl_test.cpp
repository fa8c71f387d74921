// The rules for SYCL's objects, with the runtime's notifications played by the test.
#include "tracking/sycl/objects.hpp"

#include "tracked_calls.hpp"

namespace zeleak::tracking {
namespace {

constexpr W kSyclContext = 0x5000;
constexpr W kQueue = 0x6000;
constexpr W kSlab = 0x100000;

class Sycl : public TrackedCalls {
 protected:
  Sycl() {
    make(FunctionId::urContextCreate, {0, 0, 0, kOut}, kSyclContext, [&] { context(); });
    make(FunctionId::urQueueCreate, {kSyclContext, 0, 0, kOut}, kQueue);
  }

  // `adapter` makes the Level Zero calls inside it.
  [[gnu::noinline]] void notify(FunctionId function, const Args& arguments, const std::function<void()>& adapter = {},
                                SyclResult result = SyclResult::success) {
    ASSERT_EQ(arguments.size(), row_of(function).arity) << name_of(function);
    auto* addresses = static_cast<const void**>(__builtin_alloca(sizeof(void*) * kMaxArguments));
    for (std::size_t i = 0; i < arguments.size(); ++i) addresses[i] = &arguments[i];
    const SyclCall sycl_call{&row_of(function), addresses, nullptr};
    begin_sycl_call(*state, sycl_call);
    if (adapter) adapter();
    end_sycl_call(*state, sycl_call, result);
  }

  W make(FunctionId function, Args arguments, W value, const std::function<void()>& adapter = {},
         SyclResult result = SyclResult::success) {
    std::ranges::replace(arguments, kOut, address_of(value));
    notify(function, arguments, adapter, result);
    return value;
  }

  W usm(W value, W bytes, const std::function<void()>& adapter = {}, SyclResult result = SyclResult::success) {
    return make(FunctionId::urUSMDeviceAlloc, {kSyclContext, 0, 0, 0, bytes, kOut}, value, adapter, result);
  }
  void free(W value) { notify(FunctionId::urUSMFree, {kSyclContext, value}); }
  W fill(W value, W bytes, W event) {
    return make(FunctionId::urEnqueueUSMFill, {kQueue, value, 4, 0, bytes, 0, 0, kOut}, event);
  }
  void fail_to_allocate() {
    create(FunctionId::zeMemAllocDevice, {kContext, 0, 4096, 0, 0, kOut}, 0, Result::out_of_device_memory);
  }

  Findings errors() {
    Findings all = findings();
    std::erase_if(all, [](const auto& entry) { return entry.first.starts_with("leak"); });
    return all;
  }
};
RUN_ON_BOTH_PATHS(Sycl);

TEST_P(Sycl, AnObjectEndsWithItsLastReference) {
  notify(FunctionId::urQueueRetain, {kQueue});
  notify(FunctionId::urQueueRelease, {kQueue});
  EXPECT_EQ(findings().count("leak sycl_queue"), 1U);
  notify(FunctionId::urQueueRelease, {kQueue});
  EXPECT_EQ(findings(), (Findings{{"leak context", 1}, {"leak sycl_context", 1}}));
  EXPECT_TRUE(only(Kind::context).by_runtime && only(Kind::context).get(ledger::Relation::made_for));
}

TEST_P(Sycl, ASlabHidesNoMistake) {
  usm(kSlab, 64, [&] { memory(kSlab, 4096); });
  usm(kSlab + 64, 64);
  fill(kSlab, 64, 0x7000);
  notify(FunctionId::urQueueFinish, {kQueue});
  free(kSlab);
  EXPECT_EQ(errors(), Findings());
  fill(kSlab, 8, 0x7100);
  fill(kSlab + 64, 128, 0x7200);
  free(kSlab);
  EXPECT_EQ(
      errors(),
      (Findings{{"double-destroy sycl_usm", 1}, {"out-of-bounds sycl_usm", 1}, {"use-after-destroy sycl_usm", 1}}));
}

TEST_P(Sycl, AFreeNeedsAWaitForItsWork) {
  usm(kSlab, 64, [&] { memory(kSlab, 4096); });
  W event = fill(kSlab, 64, 0x7000);
  notify(FunctionId::urEventWait, {1, address_of(event)});
  free(kSlab);
  EXPECT_EQ(errors(), Findings());
  fill(usm(kSlab, 64), 64, 0x7100);
  free(kSlab);
  EXPECT_EQ(errors(), (Findings{{"released-in-flight sycl_usm", 1}}));
}

TEST_P(Sycl, AFailureIsOneOfTheHighestLayer) {
  usm(
      0, 100, [&] { fail_to_allocate(), fail_to_allocate(); }, SyclResult::out_of_device_memory);
  auto failed_allocations = past().failed_allocations;
  ASSERT_EQ(failed_allocations.size(), 1U);
  EXPECT_EQ(std::tuple(failed_allocations[0].site.kind, failed_allocations[0].bytes, failed_allocations[0].failures),
            std::tuple(Kind::sycl_usm, 100, 1));

  usm(kSlab, 100, [&] { fail_to_allocate(), memory(kSlab, 128); });
  failed_allocations = past().failed_allocations;
  EXPECT_TRUE(
      std::ranges::all_of(failed_allocations, [](const auto& each) { return each.made_good == each.failures; }));
}

TEST_P(Sycl, MemoryThatCannotBeMadeResidentIsAFailedAllocationToo) {
  usm(0, 100, {}, SyclResult{1});
  EXPECT_TRUE(past().failed_allocations.empty());
  usm(0, 100, {}, SyclResult::out_of_device_memory);
  EXPECT_EQ(past().failed_allocations.size(), 1U);
}

}  // namespace
}  // namespace zeleak::tracking
