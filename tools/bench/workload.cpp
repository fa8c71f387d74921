// What the benchmark measures. It prints the nanoseconds for one repetition, and its peak resident memory in KiB.
//
//   workload pairs COUNT THREADS STACKS   destroys and creates an event, with 256 live on each thread
//   workload blocks COUNT                 frees a block of a pool and hands it out again, with 256 live
//   workload uses COUNT                   appends a barrier that waits for one event
//   workload hold COUNT                   creates that many events, then destroys them
//   workload leak COUNT 1 STACKS          creates that many events, and leaves them
//   workload spread COUNT                 creates that many events, each from a stack of its own, and leaves them
//   workload libraries COUNT              opens ./0.so, ./1.so and so on, and has each create and destroy an event
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <zeleak/zeleak.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr ze_event_desc_t kEvent{ZE_STRUCTURE_TYPE_EVENT_DESC};
constexpr std::size_t kLive = 256;
constexpr std::size_t kBlockBytes = 512;
// With the frames of libc, main and the loop, a call is about 24 frames deep.
constexpr int kForks = 10;
constexpr int kPlainFrames = 8;

struct Step {
  ze_event_pool_handle_t pool;
  ze_event_handle_t* event;
  bool destroys;
  char* block = nullptr;  // in place of an event
};

void check(ze_result_t result) {
  if (result != ZE_RESULT_SUCCESS) std::abort();
}

// Each bit of `path` chooses one of two frames, which gives 1,024 stacks.
template <int kLevel, bool kSide>
[[gnu::noinline]] void fork_frame(const Step& step, std::size_t path) {
  if constexpr (kLevel == 0) {
    if (step.block == nullptr) {
      if (step.destroys) check(zeEventDestroy(*step.event));
      check(zeEventCreate(step.pool, &kEvent, step.event));
    } else {
      if (step.destroys) zeleak_pool_free("bench", step.block);
      zeleak_pool_alloc("bench", step.block, kBlockBytes);
    }
  } else if (path % 2 == 0) {
    fork_frame<kLevel - 1, false>(step, path / 2);
  } else {
    fork_frame<kLevel - 1, true>(step, path / 2);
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

void pairs(ze_event_pool_handle_t pool, std::size_t count, std::size_t stacks) {
  std::array<ze_event_handle_t, kLive> events{};
  deep<kPlainFrames>([&] {
    for (std::size_t i = 0, path = 0; i < kLive + count; ++i, path = path + 1 == stacks ? 0 : path + 1) {
      fork_frame<kForks, false>({pool, &events[i % kLive], i >= kLive}, path);
    }
  });
  for (auto* event : events) check(zeEventDestroy(event));
}

void blocks(ze_context_handle_t context, ze_device_handle_t device, std::size_t count) {
  const ze_device_mem_alloc_desc_t description{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  void* memory = nullptr;
  check(zeMemAllocDevice(context, &description, kLive * kBlockBytes, 0, device, &memory));
  deep<kPlainFrames>([&] {
    for (std::size_t i = 0; i < kLive + count; ++i) {
      fork_frame<kForks, false>({nullptr, nullptr, i >= kLive, static_cast<char*>(memory) + i % kLive * kBlockBytes},
                                0);
    }
  });
  zeleak_pool_reset("bench");
  check(zeMemFree(context, memory));
}

void uses(ze_context_handle_t context, ze_device_handle_t device, ze_event_pool_handle_t pool, std::size_t count) {
  const ze_command_list_desc_t description{ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
  ze_command_list_handle_t list = nullptr;
  check(zeCommandListCreate(context, device, &description, &list));
  std::array<ze_event_handle_t, kLive> events{};
  for (auto& event : events) check(zeEventCreate(pool, &kEvent, &event));
  for (std::size_t i = 0; i < count; ++i) check(zeCommandListAppendBarrier(list, nullptr, 1, &events[i % kLive]));
  for (auto* event : events) check(zeEventDestroy(event));
  check(zeCommandListDestroy(list));
}

std::vector<ze_event_handle_t> many(ze_event_pool_handle_t pool, std::size_t count, std::size_t stacks) {
  std::vector<ze_event_handle_t> events(count);
  deep<kPlainFrames>([&] {
    for (std::size_t i = 0; i < count; ++i) fork_frame<kForks, false>({pool, &events[i], false}, i % stacks);
  });
  return events;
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
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  ze_event_pool_handle_t pool = nullptr;
  const ze_context_desc_t context_description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  const ze_event_pool_desc_t pool_description{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, 0, kLive};
  check(zeInit(0));
  check(zeDriverGet(&one, &driver));
  check(zeDeviceGet(driver, &one, &device));
  check(zeContextCreate(driver, &context_description, &context));
  check(zeEventPoolCreate(context, &pool_description, 0, nullptr, &pool));

  const auto start = std::chrono::steady_clock::now();
  if (mode == "pairs") {
    std::vector<std::jthread> others;
    while (others.size() + 1 < number(3)) others.emplace_back(pairs, pool, number(2), number(4));
    pairs(pool, number(2), number(4));
  } else if (mode == "blocks") {
    blocks(context, device, number(2));
  } else if (mode == "uses") {
    uses(context, device, pool, number(2));
  } else if (mode == "spread") {
    constexpr int kLevels = 17;
    ze_event_handle_t event = nullptr;
    for (std::size_t path = 0; path < number(2); ++path) fork_frame<kLevels, false>({pool, &event, false}, path);
  } else if (mode == "libraries") {
    for (std::size_t i = 0; i < number(2); ++i) {
      void* library = dlopen(("./" + std::to_string(i) + ".so").c_str(), RTLD_NOW);
      check(reinterpret_cast<ze_result_t (*)(ze_event_pool_handle_t)>(dlsym(library, "use_an_event"))(pool));
    }
  } else {
    for (auto* event : many(pool, number(2), number(4))) {
      if (mode == "hold") check(zeEventDestroy(event));
    }
  }
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  check(zeEventPoolDestroy(pool));
  check(zeContextDestroy(context));
  std::printf("%f %s\n", elapsed.count() / static_cast<double>(number(2)), peak_kibibytes().c_str());
}
