// What the benchmark measures. It prints the nanoseconds for one repetition, and its peak resident memory in KiB. As a
// real program does, it has a live command list with a submitted command all the while.
//
//   workload events COUNT THREADS STACKS  destroys and creates an event, with 256 live on each thread
//   workload allocations ...              the same with memory
//   workload empty ...                    the same with allocations of no bytes, which are in no peak
//   workload blocks ...                   the same with the blocks of a pool
//   workload rising-allocations ...       makes them all, then releases them; also rising-empty and rising-blocks
//   workload uses COUNT                   resets an event
//   workload copies COUNT LIVE            appends a copy between two of 100 allocations, among that many
//   workload own-lists COUNT THREADS      the same on each thread, with a list and 8 allocations of its own
//   workload executes COUNT COMMANDS      executes a closed list of that many copies, and waits for it
//   workload hold COUNT                   creates that many events, then destroys them
//   workload leak COUNT 1 STACKS          creates that many events, and leaves them
//   workload spread COUNT                 the same, each from a stack of its own
//   workload labels COUNT                 allocates and frees, each time under a new label
//   workload pools COUNT                  has a block in each of that many pools, then frees them
//   workload retries COUNT 1 STACKS       has memory from that many stacks; then fails and retries, under new labels
//   workload libraries COUNT              opens ./0.so, ./1.so and so on, and has each create and destroy an event
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <zeleak/zeleak.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr ze_event_desc_t kEvent{ZE_STRUCTURE_TYPE_EVENT_DESC};
constexpr ze_device_mem_alloc_desc_t kMemory{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
constexpr std::size_t kLive = 256;
constexpr std::size_t kBlockBytes = 512;
// With the frames of libc, main and the loop, a call is about 24 frames deep.
constexpr int kForks = 10;
constexpr int kPlainFrames = 8;

void check(ze_result_t result) {
  if (result != ZE_RESULT_SUCCESS) std::abort();
}

ze_device_handle_t device = nullptr;
ze_context_handle_t context = nullptr;
ze_event_pool_handle_t pool = nullptr;

// The four sorts of object that the loops make and release.
struct Events {
  [[gnu::always_inline]] static void release(void* slot) {
    check(zeEventDestroy(static_cast<ze_event_handle_t>(slot)));
  }
  [[gnu::always_inline]] static void make(void** slot) {
    check(zeEventCreate(pool, &kEvent, reinterpret_cast<ze_event_handle_t*>(slot)));
  }
};

struct Allocations {
  [[gnu::always_inline]] static void release(void* slot) { check(zeMemFree(context, slot)); }
  [[gnu::always_inline]] static void make(void** slot, std::size_t bytes = 64) {
    check(zeMemAllocDevice(context, &kMemory, bytes, 0, device, slot));
  }
};

struct EmptyAllocations : Allocations {
  [[gnu::always_inline]] static void make(void** slot) { Allocations::make(slot, 0); }
};

struct Blocks {
  static inline char* reserve = nullptr;
  [[gnu::always_inline]] static void release(void* slot) { zeleak_pool_free("bench", slot); }
  [[gnu::always_inline]] static void make(void** slot) {
    if (*slot == nullptr) *slot = std::exchange(reserve, reserve + kBlockBytes);
    zeleak_pool_alloc("bench", *slot, kBlockBytes);
  }
};

// Each bit of `path` chooses one of two frames, which gives 1,024 stacks at 10 levels.
template <class Objects, int kLevel, bool kSide = false>
[[gnu::noinline]] void fork_frame(void** slot, std::size_t path) {
  if constexpr (kLevel == 0) {
    if (*slot != nullptr) Objects::release(*slot);
    Objects::make(slot);
  } else if (path % 2 == 0) {
    fork_frame<Objects, kLevel - 1, false>(slot, path / 2);
  } else {
    fork_frame<Objects, kLevel - 1, true>(slot, path / 2);
  }
  asm volatile("" : : "r"(2 * kLevel + int{kSide}));  // or the two would be folded into one
}

template <int kLevel, class Body>
[[gnu::noinline]] void deep(const Body& body) {
  if constexpr (kLevel == 0) {
    body();
  } else {
    deep<kLevel - 1>(body);
  }
}

template <class Objects>
void pairs(std::size_t count, std::size_t stacks) {
  std::array<void*, kLive> slots{};
  deep<kPlainFrames>([&] {
    for (std::size_t i = 0, path = 0; i < kLive + count; ++i, path = path + 1 == stacks ? 0 : path + 1) {
      fork_frame<Objects, kForks>(&slots[i % kLive], path);
    }
  });
  for (void* slot : slots) Objects::release(slot);
}

template <class Objects, int kLevels = kForks>
std::vector<void*> many(std::size_t count, std::size_t stacks) {
  std::vector<void*> slots(count);
  deep<kPlainFrames>([&] {
    for (std::size_t i = 0; i < count; ++i) fork_frame<Objects, kLevels>(&slots[i], i % stacks);
  });
  return slots;
}

template <class Objects, int kLevels = 14>
void rising(std::size_t count, std::size_t stacks) {
  for (void* slot : many<Objects, kLevels>(count, stacks)) Objects::release(slot);
}

void uses(std::size_t count) {
  const std::vector<void*> events = many<Events>(kLive, 1);
  for (std::size_t i = 0; i < count; ++i) check(zeEventHostReset(static_cast<ze_event_handle_t>(events[i % kLive])));
  for (void* event : events) Events::release(event);
}

// Only the copies are timed.
template <std::size_t kUsed>
Clock::duration copies(std::size_t count, std::size_t live) {
  const ze_command_queue_desc_t description{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
  ze_command_list_handle_t list = nullptr;
  check(zeCommandListCreateImmediate(context, device, &description, &list));
  const std::vector<void*> memory = many<Allocations>(std::max(live, kUsed), 1);
  const auto copy = [&](std::size_t i) {
    const auto at = [&](std::size_t n) { return static_cast<char*>(memory[n % kUsed * (memory.size() / kUsed)]) + 8; };
    check(zeCommandListAppendMemoryCopy(list, at(i), at(i + 1), 8, nullptr, 0, nullptr));
  };
  copy(0);
  const auto start = Clock::now();
  for (std::size_t i = 0; i < count; ++i) copy(i);
  const auto elapsed = Clock::now() - start;
  check(zeCommandListDestroy(list));
  for (void* each : memory) Allocations::release(each);
  return elapsed;
}

// Only the executions after the first are timed.
Clock::duration executes(std::size_t count, std::size_t commands) {
  constexpr std::size_t kUsed = 8;
  const ze_command_queue_desc_t queue_description{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
  const ze_command_list_desc_t list_description{ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
  ze_command_queue_handle_t queue = nullptr;
  ze_command_list_handle_t list = nullptr;
  check(zeCommandQueueCreate(context, device, &queue_description, &queue));
  check(zeCommandListCreate(context, device, &list_description, &list));
  const std::vector<void*> memory = many<Allocations>(kUsed, 1);
  for (std::size_t i = 0; i < commands; ++i) {
    check(zeCommandListAppendMemoryCopy(list, memory[i % kUsed], memory[(i + 1) % kUsed], 8, nullptr, 0, nullptr));
  }
  check(zeCommandListClose(list));
  auto start = Clock::now();
  for (std::size_t i = 0; i <= count; ++i) {
    check(zeCommandQueueExecuteCommandLists(queue, 1, &list, nullptr));
    check(zeCommandQueueSynchronize(queue, UINT64_MAX));
    if (i == 0) start = Clock::now();
  }
  const auto elapsed = Clock::now() - start;
  check(zeCommandListDestroy(list));
  check(zeCommandQueueDestroy(queue));
  for (void* each : memory) Allocations::release(each);
  return elapsed;
}

void labelled_requests(std::size_t count, bool fails_first) {
  for (std::size_t i = 0; i < count; ++i) {
    zeleak_set_label(std::to_string(i).c_str());
    void* memory = nullptr;
    // The free driver has no room for an allocation with an alignment.
    if (fails_first && zeMemAllocDevice(context, &kMemory, 64, 8, device, &memory) == ZE_RESULT_SUCCESS) std::abort();
    Allocations::make(&memory);
    Allocations::release(memory);
  }
}

void many_pools(std::size_t count) {
  void* reserve = nullptr;
  Allocations::make(&reserve, count * kBlockBytes);
  const auto block = [&](std::size_t i) { return static_cast<char*>(reserve) + i * kBlockBytes; };
  for (std::size_t i = 0; i < count; ++i) zeleak_pool_alloc(std::to_string(i).c_str(), block(i), kBlockBytes);
  for (std::size_t i = 0; i < count; ++i) zeleak_pool_free(std::to_string(i).c_str(), block(i));
  Allocations::release(reserve);
}

// The shared ledger counts too. getrusage would include the parent's peak, which survives exec.
std::string peak_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return word;
}

}  // namespace

int main(int count, char** words) {
  if (count < 3) return 2;
  const auto number = [&](int index) { return index < count ? std::strtoull(words[index], nullptr, 10) : 1; };
  const std::string mode = words[1];
  std::uint32_t one = 1;
  ze_driver_handle_t driver = nullptr;
  const ze_context_desc_t context_description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  const ze_event_pool_desc_t pool_description{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, 0, kLive};
  check(zeInit(0));
  check(zeDriverGet(&one, &driver));
  check(zeDeviceGet(driver, &one, &device));
  check(zeContextCreate(driver, &context_description, &context));
  check(zeEventPoolCreate(context, &pool_description, 0, nullptr, &pool));
  const ze_command_queue_desc_t list_description{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
  ze_command_list_handle_t list = nullptr;
  check(zeCommandListCreateImmediate(context, device, &list_description, &list));
  check(zeCommandListAppendBarrier(list, nullptr, 0, nullptr));

  const std::map<std::string, void (*)(std::size_t, std::size_t)> loops = {
      {"events", pairs<Events>},
      {"allocations", pairs<Allocations>},
      {"empty", pairs<EmptyAllocations>},
      {"blocks", pairs<Blocks>},
      {"rising-allocations", rising<Allocations>},
      {"rising-empty", rising<EmptyAllocations>},
      {"rising-blocks", rising<Blocks>},
      {"own-lists", [](std::size_t times, std::size_t /*stacks*/) { copies<8>(times, 0); }},
      {"hold", rising<Events, kForks>}};
  void* reserve = nullptr;
  if (mode.ends_with("blocks")) Allocations::make(&reserve, (kLive + number(2)) * kBlockBytes);
  Blocks::reserve = static_cast<char*>(reserve);

  const auto start = Clock::now();
  std::optional<Clock::duration> timed;
  if (loops.contains(mode)) {
    std::vector<std::jthread> others;
    while (others.size() + 1 < number(3)) others.emplace_back(loops.at(mode), number(2), number(4));
    loops.at(mode)(number(2), number(4));
  } else if (mode == "uses") {
    uses(number(2));
  } else if (mode == "copies") {
    timed = copies<100>(number(2), number(3));
  } else if (mode == "executes") {
    timed = executes(number(2), number(3));
  } else if (mode == "labels") {
    labelled_requests(number(2), false);
  } else if (mode == "pools") {
    many_pools(number(2));
  } else if (mode == "retries") {
    const std::vector<void*> held = many<Allocations, 14>(number(4), number(4));
    labelled_requests(number(2), true);
    for (void* memory : held) Allocations::release(memory);
  } else if (mode == "spread") {
    constexpr int kLevels = 17;
    many<Events, kLevels>(number(2), number(2));
  } else if (mode == "libraries") {
    for (std::size_t i = 0; i < number(2); ++i) {
      void* library = dlopen(("./" + std::to_string(i) + ".so").c_str(), RTLD_NOW);
      check(reinterpret_cast<ze_result_t (*)(ze_event_pool_handle_t)>(dlsym(library, "use_an_event"))(pool));
    }
  } else {
    many<Events>(number(2), number(4));
  }
  const std::chrono::duration<double, std::nano> elapsed = timed.value_or(Clock::now() - start);
  if (reserve != nullptr) Allocations::release(reserve);
  check(zeCommandListDestroy(list));
  check(zeEventPoolDestroy(pool));
  check(zeContextDestroy(context));
  std::printf("%f %s\n", elapsed.count() / static_cast<double>(number(2)), peak_kibibytes().c_str());
}
