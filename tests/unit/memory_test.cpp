// Peaks, failed allocations and watches: calls in, tallies out.
#include "ledger/memory_uses.hpp"
#include "tracked_calls.hpp"
#include "tracking/pools/blocks.hpp"

namespace zeleak::tracking {
namespace {

using ledger::in_highest_terms;
using ledger::MemoryRole;
using ledger::MemoryUse;
using ledger::Usage;
using testing::ElementsAre;
using Shares = std::vector<std::pair<std::string, W>>;

Shares shares_in(std::span<const MemoryUse> uses) {
  Shares shares;
  for (const auto& [site, usage, amount] : uses) {
    const std::string_view name = usage == Usage::used ? name_of(site.kind) : usage == Usage::idle ? "idle" : "rest";
    if (amount.bytes != 0) shares.emplace_back(name, amount.bytes);
  }
  return shares;
}

class Memory : public TrackedCalls {
 protected:
  Memory() { context(); }

  void free(W value, Result result = Result::success) {
    call(FunctionId::zeMemFree, {kContext, value}, returns(result));
  }
  void fail(W bytes) {
    create(FunctionId::zeMemAllocDevice, {kContext, 0, bytes, 0, 0, kOut}, 0, Result::out_of_device_memory);
  }
  static PoolCall in(const char* pool) { return {FunctionId::zeleak_pool_alloc, nullptr, pool}; }
  Shares at_peak() { return shares_in(past().peaks.at(0).uses); }
};
RUN_ON_BOTH_PATHS(Memory);

TEST_P(Memory, AFreeThatFailsKeepsItsBytes) {
  free(memory(0x10000, 100), Result::handle_object_in_use);
  memory(0x20000, 50);
  free(0x10000);
  memory(0x30000, 100);
  EXPECT_EQ(past().peaks.at(0).bytes, 150U);
  EXPECT_EQ(shares_in(past().memory), (Shares{{"memory", 150}}));
}

TEST_P(Memory, APeakLastsUntilTheNextRelease) {
  memory(0x10000, 1000);
  allocate_block(*state, in("pool"), 0x10000, 100);
  allocate_block(*state, in("pool"), 0x10100, 200);
  free_block(*state, in("pool"), 0x10000);
  allocate_block(*state, in("pool"), 0x10200, 400);
  EXPECT_EQ(at_peak(), (Shares{{"idle", 700}, {"pool_block", 300}}));
  EXPECT_EQ(shares_in(past().memory), (Shares{{"pool_block", 600}, {"idle", 400}}));
}

TEST_P(Memory, PoolsInPoolsCountNoByteTwice) {
  memory(0x10000, 1000);
  allocate_block(*state, in("outer"), 0x10000, 400);
  allocate_block(*state, in("inner"), 0x10000, 150);
  allocate_block(*state, in("on the heap"), 0x90000, 5000);
  EXPECT_EQ(at_peak(), (Shares{{"idle", 600}, {"idle", 250}, {"pool_block", 150}}));
}

TEST_P(Memory, OnlyTheNextAllocationIsARetry) {
  fail(500);
  event(0x3000, pool());
  memory(0x10000, 500);
  fail(500);
  memory(0x20000, 499);
  memory(0x30000, 500);
  const ledger::FailedAllocation failed_allocation = past().failed_allocations.at(0);
  EXPECT_EQ(std::pair(failed_allocation.failures, failed_allocation.made_good), std::pair(W{2}, W{1}));
  EXPECT_EQ(shares_in(failed_allocation.holders), (Shares{{"memory", 500}}));
}

TEST_P(Memory, APoolsRefusalStandsForItsOwnFailures) {
  fail(2000);
  fail(2000);
  refuse_block(*state, in("torch"), 1200, 0);
  const auto failed_allocations = past().failed_allocations;
  ASSERT_EQ(failed_allocations.size(), 1U);
  EXPECT_EQ(std::tuple(failed_allocations[0].site.kind, failed_allocations[0].bytes, failed_allocations[0].failures),
            std::tuple(Kind::pool_block, 1200, 1));
}

TEST_P(Memory, AWatchLeavesOutReservesAndEarlierMemory) {
  memory(0x10000, 5000);
  inherited.watch = 7;
  free(0x10000);
  memory(0x20000, 1000);
  allocate_block(*state, in("pool"), 0x20000, 100);
  free(memory(0x30000, 20));
  free_block(*state, in("pool"), 0x20000);
  EXPECT_THAT((Args{writer->peaks.peak_of_watch(7), writer->peaks.peak_of_watch(8)}), ElementsAre(120, 0));
}

MemoryUse use_of(Kind kind, W bytes, MemoryRole role = MemoryRole::program, ledger::Ref stack = 0) {
  return {.site = {.stack = stack, .kind = kind, .role = role}, .amount = {1, bytes}};
}

TEST(HighestTerms, SyclsAllocationsStandInPlaceOfSlabs) {
  const auto with_usm_of = [](W bytes) {
    return shares_in(in_highest_terms({use_of(Kind::memory, 100, MemoryRole::slab),
                                       use_of(Kind::memory, 30, MemoryRole::runtime), use_of(Kind::sycl_usm, bytes)},
                                      9));
  };
  EXPECT_EQ(with_usm_of(60), (Shares{{"sycl_usm", 60}, {"idle", 40}, {"memory", 30}}));
  EXPECT_EQ(with_usm_of(110), (Shares{{"sycl_usm", 110}, {"memory", 20}}));
  EXPECT_EQ(with_usm_of(500), (Shares{{"sycl_usm", 130}}));
}

TEST(HighestTerms, TheRestIsLastAndHasNoIdleMemory) {
  std::vector<MemoryUse> sites{use_of(Kind::memory, 1, MemoryRole::slab)};
  for (ledger::Ref stack = 1; stack <= 5; ++stack) {
    sites.push_back(use_of(Kind::memory, W{10} * stack, MemoryRole::program, stack));
  }
  EXPECT_EQ(shares_in(in_highest_terms(sites, 3)), (Shares{{"memory", 50}, {"idle", 1}, {"rest", 100}}));
}

}  // namespace
}  // namespace zeleak::tracking
