// Programs that misuse memory if their argument is "wrong", and are correct otherwise.
#include <sys/mman.h>

#include <algorithm>
#include <barrier>
#include <random>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

bool is_wrong() { return argument(0) == std::string_view("wrong"); }

ze_command_list_handle_t immediate_list(const Gpu& gpu, bool in_order = false,
                                        ze_command_queue_mode_t mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS) {
  constexpr ze_command_queue_flags_t kInOrder = 2;
  ze_command_queue_desc_t description = kQueue;
  description.flags = in_order ? kInOrder : 0;
  description.mode = mode;
  ze_command_list_handle_t list = nullptr;
  ok(zeCommandListCreateImmediate(gpu.context, gpu.device(), &description, &list));
  return list;
}

// Each command uses `bytes` at this pointer, and finishes before it returns.
void use_by(std::string_view how, ze_command_list_handle_t list, char* memory, std::uint32_t bytes) {
  std::vector<char> host(bytes);
  const ze_copy_region_t rows{0, 0, 0, 8, 2, 0};
  const ze_copy_region_t slices{4, 0, 1, 4, 1, 1};
  if (how == "to") zeCommandListAppendMemoryCopy(list, memory, host.data(), bytes, nullptr, 0, nullptr);  // @bad_copy
  if (how == "from") zeCommandListAppendMemoryCopy(list, host.data(), memory, bytes, nullptr, 0, nullptr);
  if (how == "fill") zeCommandListAppendMemoryFill(list, memory, host.data(), 1, bytes, nullptr, 0, nullptr);
  if (how == "prefetch") zeCommandListAppendMemoryPrefetch(list, memory, bytes);
  if (how == "advise") zeCommandListAppendMemAdvise(list, nullptr, memory, bytes, ZE_MEMORY_ADVICE_SET_READ_MOSTLY);
  if (how == "rows") {
    zeCommandListAppendMemoryCopyRegion(list, memory, &rows, bytes - 8, 0, host.data(), &rows, 8, 0, nullptr, 0,
                                        nullptr);
  }
  if (how == "slices") {
    zeCommandListAppendMemoryCopyRegion(list, host.data(), &slices, 8, 8, memory, &slices, 8, bytes - 8, nullptr, 0,
                                        nullptr);
  }
  if (how == "timestamp") {
    zeCommandListAppendWriteGlobalTimestamp(list, reinterpret_cast<std::uint64_t*>(memory + bytes - 8), nullptr, 0,
                                            nullptr);
  }
}

}  // namespace

// wrong|right HOW
SCENARIO(overrun) {
  const Gpu gpu;
  auto* list = immediate_list(gpu);
  auto* memory = static_cast<char*>(gpu.memory(1020));
  std::puts("before");
  std::fflush(stdout);
  use_by(argument(1), list, memory + 24, is_wrong() ? 1000 : 992);
  std::puts("after");
  ok(zeMemFree(gpu.context, memory));
  ok(zeCommandListDestroy(list));
}

// wrong|right HOW
SCENARIO(freed_memory) {
  const Gpu gpu;
  auto* list = immediate_list(gpu);
  auto* memory = static_cast<char*>(gpu.memory(1024));
  if (is_wrong()) ok(zeMemFree(gpu.context, memory));  // @freed_early
  use_by(argument(1), list, memory + 24, 64);
  if (!is_wrong()) ok(zeMemFree(gpu.context, memory));
  ok(zeCommandListDestroy(list));
}

// The address of freed memory becomes the host's, and then the driver's again.
SCENARIO(reused_address) {
  const Gpu gpu;
  auto* list = immediate_list(gpu);
  void* memory = gpu.memory(4096);
  ok(zeMemFree(gpu.context, memory));
  require(mmap(memory, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == memory);
  use_by("from", list, static_cast<char*>(memory), 4096);
  require(gpu.memory(4096) == memory);
  use_by("to", list, static_cast<char*>(memory), 4096);
  ok(zeMemFree(gpu.context, memory));
  ok(zeCommandListDestroy(list));
}

SCENARIO(across_mappings) {
  constexpr std::uint32_t kPage = 2 << 20;
  const Gpu gpu;
  auto* list = immediate_list(gpu);
  void* range = nullptr;
  ze_physical_mem_desc_t description{ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, nullptr, 0, kPage};
  ze_physical_mem_handle_t physical = nullptr;
  ok(zeVirtualMemReserve(gpu.context, nullptr, std::size_t{4} * kPage, &range));
  ok(zePhysicalMemCreate(gpu.context, gpu.device(), &description, &physical));
  char* start = static_cast<char*>(range);
  for (char* at : {start, start + kPage}) {
    ok(zeVirtualMemMap(gpu.context, at, kPage, physical, 0, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
  }
  use_by("fill", list, start + 8, 2 * kPage - (is_wrong() ? 7 : 8));
  ok(zeVirtualMemUnmap(gpu.context, range, std::size_t{2} * kPage));
  ok(zeVirtualMemFree(gpu.context, range, std::size_t{4} * kPage));
  ok(zePhysicalMemDestroy(gpu.context, physical));
  ok(zeCommandListDestroy(list));
}

SCENARIO(memory_of_another_context) {
  const Gpu gpu;
  const Gpu other;
  auto* list = immediate_list(gpu);
  void* memory = other.memory(64);
  std::array<char, 64> host{};
  is_wrong()
      ? use_by("from", list, static_cast<char*>(memory), 64)
      : ok(zeCommandListAppendMemoryCopyFromContext(list, host.data(), other.context, memory, 64, nullptr, 0, nullptr));
  ok(zeMemFree(other.context, memory));
  ok(zeCommandListDestroy(list));
}

SCENARIO(dangling_argument) {
  const Gpu gpu;
  auto* list = immediate_list(gpu);
  auto* module = gpu.module();
  auto* kernel = kernel_in(module, "scale");
  void* memory = gpu.memory(64);
  void* other = gpu.memory(128);
  ok(zeKernelSetArgumentValue(kernel, 0, sizeof memory, &memory));
  ok(zeMemFree(gpu.context, memory));
  if (!is_wrong()) ok(zeKernelSetArgumentValue(kernel, 0, sizeof other, &other));
  const ze_group_count_t groups{1, 1, 1};
  ok(zeCommandListAppendLaunchKernel(list, kernel, &groups, nullptr, 0, nullptr));
  ok(zeMemFree(gpu.context, other));
  ok(zeKernelDestroy(kernel));
  ok(zeModuleDestroy(module));
  ok(zeCommandListDestroy(list));
}

// wrong|queue|fence|event|query|blocking|early. intel/llvm#3350 and oneAPI.jl#157.
SCENARIO(released_in_flight) {
  const std::string_view how = argument(0);
  const Gpu gpu;
  auto* queue = gpu.queue();
  auto* list = gpu.list();
  auto* pool = gpu.pool();
  auto* event = event_in(pool);
  const ze_fence_desc_t fence_description{ZE_STRUCTURE_TYPE_FENCE_DESC};
  ze_fence_handle_t fence = nullptr;
  ok(zeFenceCreate(queue, &fence_description, &fence));
  void* memory = gpu.memory(64);
  std::array<char, 64> host{};
  ok(zeCommandListAppendMemoryCopy(list, host.data(), memory, host.size(), event, 0, nullptr));
  ok(zeCommandListClose(list));
  if (how == "early") ok(zeMemFree(gpu.context, std::exchange(memory, gpu.memory(128))));
  ok(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));  // @executed

  if (how == "queue" || how == "early") ok(zeCommandQueueSynchronize(queue, UINT64_MAX));
  if (how == "fence") ok(zeFenceHostSynchronize(fence, UINT64_MAX));
  if (how == "event") ok(zeEventHostSynchronize(event, UINT64_MAX));
  if (how == "query") ok(zeEventQueryStatus(event));
  ok(zeEventDestroy(event));
  const ze_memory_free_ext_desc_t blocking{ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC, nullptr,
                                           ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE};
  ok(how == "blocking" ? zeMemFreeExt(gpu.context, &blocking, memory)
                       : zeMemFree(gpu.context, memory));  // @freed_in_flight

  if (is_wrong()) ok(zeCommandQueueSynchronize(queue, UINT64_MAX));
  ok(zeCommandListDestroy(list));
  ok(zeFenceDestroy(fence));
  ok(zeCommandQueueDestroy(queue));
  ok(zeEventPoolDestroy(pool));
}

SCENARIO(kernel_in_flight) {
  const Gpu gpu;
  auto* list =
      immediate_list(gpu, false, is_wrong() ? ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS : ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS);
  auto* module = gpu.module();
  auto* kernel = kernel_in(module, "scale");
  const ze_group_count_t groups{1, 1, 1};
  ok(zeCommandListAppendLaunchKernel(list, kernel, &groups, nullptr, 0, nullptr));
  ok(zeKernelDestroy(kernel));
  ok(zeModuleDestroy(module));
  ok(zeCommandListDestroy(list));
}

// wrong|right ROUNDS: two threads each fill memory on a new list of their own, and submit at the same moment. The
// second list waits for the first, unless the program is wrong. Then the first list's memory is freed after a wait for
// the second.
SCENARIO(lists_on_two_threads) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  ze_event_handle_t filled = nullptr;
  void* memory = nullptr;
  std::barrier meeting(2);
  const auto work = [&](bool is_first) {
    for (std::size_t round = 0; round < number(1); ++round) {
      auto* list = immediate_list(gpu, true, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
      auto* own = event_in(pool);
      if (is_first) filled = own;
      if (is_first) memory = gpu.memory(64);
      meeting.arrive_and_wait();
      ok(is_first ? zeCommandListAppendMemoryFill(list, memory, "", 1, 64, own, 0, nullptr)
                  : zeCommandListAppendBarrier(list, own, is_wrong() ? 0 : 1, &filled));
      meeting.arrive_and_wait();
      if (!is_first) ok(zeEventHostSynchronize(own, UINT64_MAX));
      if (!is_first) ok(zeMemFree(gpu.context, memory));
      meeting.arrive_and_wait();
      ok(zeEventHostSynchronize(own, UINT64_MAX));
      ok(zeCommandListDestroy(list));
      ok(zeEventDestroy(own));
    }
  };
  std::thread other(work, false);
  work(true);
  other.join();
  ok(zeEventPoolDestroy(pool));
}

// wrong|right SEED: fills memory on several lists, with chains of events between them. A plain model of what each
// command comes after says when a free needs a wait. The wrong program leaves one of those out.
SCENARIO(random_work) {
  struct Step {
    void* memory;
    ze_event_handle_t event;
    std::set<std::size_t> after;  // all that are complete when it is, itself included
  };
  std::mt19937 random(static_cast<unsigned>(number(1)));
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::array<ze_command_list_handle_t, 4> lists{};
  std::array<std::set<std::size_t>, 4> before_next;
  std::array<std::set<std::size_t>, 4> all_on;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    lists[i] = immediate_list(gpu, i % 2 == 0, ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
  }
  std::vector<Step> steps;
  std::set<std::size_t> complete;
  int waits_until_mistake = is_wrong() ? 1 + static_cast<int>(random() % 10) : 0;
  const auto free_safely = [&](std::size_t i) {
    if (steps[i].memory == nullptr) return;
    if (!complete.contains(i) && --waits_until_mistake != 0) {
      // Any later command that comes after it will do.
      std::size_t through = i + random() % (steps.size() - i);
      if (!steps[through].after.contains(i)) through = i;
      ok(zeEventHostSynchronize(steps[through].event, UINT64_MAX));
      complete.insert(steps[through].after.begin(), steps[through].after.end());
    }
    ok(zeMemFree(gpu.context, std::exchange(steps[i].memory, nullptr)));
  };
  for (std::size_t i = 0; i < 300; ++i) {
    const std::size_t on = random() % lists.size();
    Step step{gpu.memory(64), event_in(pool), before_next[on]};
    std::vector<ze_event_handle_t> waits;
    for (auto count = i == 0 ? 0 : random() % 3; count > 0; --count) {
      const Step& earlier = steps[random() % i];
      waits.push_back(earlier.event);
      step.after.insert(earlier.after.begin(), earlier.after.end());
    }
    step.after.insert(i);
    ok(zeCommandListAppendMemoryFill(lists[on], step.memory, "", 1, 64, step.event,
                                     static_cast<std::uint32_t>(waits.size()), waits.data()));
    all_on[on].insert(step.after.begin(), step.after.end());
    const bool has_barrier = on % 2 != 0 && random() % 8 == 0;
    if (has_barrier) ok(zeCommandListAppendBarrier(lists[on], nullptr, 0, nullptr));
    if (on % 2 == 0 || has_barrier) before_next[on] = all_on[on];
    steps.push_back(step);
    if (random() % 2 == 0) free_safely(i - random() % std::min<std::size_t>(i + 1, 10));
  }
  for (std::size_t i = 0; i < steps.size(); ++i) free_safely(i);
  for (const Step& step : steps) ok(zeEventHostSynchronize(step.event, UINT64_MAX));
  for (auto* list : lists) {
    ok(zeCommandListAppendBarrier(list, steps.emplace_back(Step{nullptr, event_in(pool), {}}).event, 0, nullptr));
    ok(zeEventHostSynchronize(steps.back().event, UINT64_MAX));
  }
  for (const Step& step : steps) ok(zeEventDestroy(step.event));
  for (auto* list : lists) ok(zeCommandListDestroy(list));
  ok(zeEventPoolDestroy(pool));
}
