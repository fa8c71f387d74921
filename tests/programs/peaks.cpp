// Programs whose memory rises and falls, or runs out.
#include <dlfcn.h>
#include <zeleak/zeleak.h>

#include <csignal>
#include <cstring>
#include <random>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

// Null if there is no room. A device of 2 is the host.
[[gnu::always_inline]] inline void* try_memory(const Gpu& gpu, std::size_t bytes, std::size_t device = 0) {
  const ze_host_mem_alloc_desc_t host{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  void* memory = nullptr;
  device == 2 ? zeMemAllocHost(gpu.context, &host, bytes, 0, &memory)
              : zeMemAllocDevice(gpu.context, &kDeviceMemory, bytes, 0, gpu.devices.at(device), &memory);
  return memory;
}

void free_all(const Gpu& gpu, const std::vector<void*>& held) {
  for (void* memory : held) ok(zeMemFree(gpu.context, memory));
}

// Each site has a line of its own.
template <int kSite>
[[gnu::noinline]] void* from_site(const Gpu& gpu, std::size_t bytes, std::size_t device) {
  void* memory = nullptr;
  if constexpr (kSite == 0) memory = try_memory(gpu, bytes, device);
  if constexpr (kSite == 1) memory = try_memory(gpu, bytes, device);
  if constexpr (kSite == 2) memory = try_memory(gpu, bytes, device);
  if constexpr (kSite == 3) memory = try_memory(gpu, bytes, device);
  if constexpr (kSite == 4) memory = try_memory(gpu, bytes, device);
  asm volatile("" : : "r"(kSite));  // or they would be folded into one
  return memory;
}

// Prints each step as "SITE DEVICE BYTES", where the bytes of a free are negative.
void random_steps(const Gpu& gpu, std::size_t seed, std::size_t steps, bool prints) {
  struct Owned {
    void* memory;
    std::size_t site, device, bytes;
  };
  constexpr std::array kSites{from_site<0>, from_site<1>, from_site<2>, from_site<3>, from_site<4>};
  std::mt19937_64 random(seed);
  std::vector<Owned> held;
  for (std::size_t step = 0; step < steps || !held.empty(); ++step) {
    const bool frees = step >= steps || (!held.empty() && random() % 100 < (step / 50 % 2 == 0 ? 35U : 60U));
    if (frees) std::swap(held[random() % held.size()], held.back());
    Owned one = frees ? held.back() : Owned{nullptr, random() % kSites.size(), random() % 3, 1 + random() % 5000};
    if (frees) {
      ok(zeMemFree(gpu.context, one.memory));
      held.pop_back();
    } else {
      one.memory = kSites.at(one.site)(gpu, one.bytes, one.device);
      held.push_back(one);
    }
    if (prints) std::printf("%zu %zu %s%zu\n", one.site, one.device, frees ? "-" : "", one.bytes);
  }
}

}  // namespace

// exit|kill
SCENARIO(spike) {
  const Gpu gpu;
  const std::vector held{gpu.memory(64 * kMiB), gpu.memory(4 * kMiB)};  // @steady_memory
  ok(zeMemFree(gpu.context, gpu.memory(2048 * kMiB)));                  // @spike
  if (std::string_view(argument(0)) == "kill") std::raise(SIGKILL);
  free_all(gpu, held);
}

// SEED
SCENARIO(random_memory) { random_steps(Gpu(), number(0), 400, true); }

// THREADS STEPS. Prints the driver's own peak on the first device.
SCENARIO(random_memory_on_threads) {
  const Gpu gpu;
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < number(0); ++i) threads.emplace_back(random_steps, std::cref(gpu), i, number(1), false);
  threads.clear();
  ze_result_t (*peak_of)(ze_device_handle_t, std::size_t*) = nullptr;
  ok(zeDriverGetExtensionFunctionAddress(gpu.driver, "zesimPeak", reinterpret_cast<void**>(&peak_of)));
  std::size_t peak = 0;
  ok(peak_of(gpu.device(), &peak));
  std::printf("%zu\n", peak);
}

// THREADS STEPS. Each thread hands out blocks of one shared pool, and keeps every tenth.
SCENARIO(blocks_on_threads) {
  const Gpu gpu;
  const std::size_t steps = number(1);
  std::vector<std::jthread> threads;
  while (threads.size() < number(0)) {
    threads.emplace_back([&] {
      char* segment = static_cast<char*>(gpu.memory(steps * 16));
      for (std::size_t step = 0; step < steps; ++step) {
        zeleak_pool_alloc("shared", segment + step * 16, 16);
        if (step % 10 != 0) zeleak_pool_free("shared", segment + step * 16);
      }
    });
  }
}

// retries|shrinks|gives_up, on a device of 64 MiB. A pool has 48 MiB of it, with one block in use.
SCENARIO(runs_short) {
  const std::string_view how = argument(0);
  const Gpu gpu;
  std::vector held{gpu.memory(16 * kMiB), gpu.memory(32 * kMiB)};
  zeleak_pool_alloc("cache", held[0], kMiB);  // @block_in_use
  zeleak_pool_alloc("cache", held[1], kMiB);
  zeleak_pool_free("cache", held[1]);
  require(try_memory(gpu, 24 * kMiB) == nullptr);  // @runs_short
  if (how == "retries") ok(zeMemFree(gpu.context, std::exchange(held[1], nullptr)));
  if (how == "retries") held[1] = gpu.memory(24 * kMiB);
  if (how == "shrinks") held.push_back(gpu.memory(12 * kMiB));
  zeleak_pool_reset("cache");
  free_all(gpu, held);
}

// puts|forgets. mpich#7821
SCENARIO(exports_memory) {
  const Gpu gpu;
  using Put = ze_result_t (*)(ze_context_handle_t, ze_ipc_mem_handle_t);
  const auto put = reinterpret_cast<Put>(dlsym(RTLD_DEFAULT, "zeMemPutIpcHandle"));  // the oldest headers lack it
  for (int step = 0; step < 10; ++step) {
    char* memory = static_cast<char*>(gpu.memory(kMiB));
    ze_ipc_mem_handle_t handle{};
    for (int i = 0; i < 2; ++i) ok(zeMemGetIpcHandle(gpu.context, memory + 64, &handle));
    ok(put(gpu.context, handle));
    if (std::string_view(argument(0)) == "puts" || step % 2 == 0) ok(put(gpu.context, handle));
    ok(zeMemFree(gpu.context, memory));
  }
}

// SHAPE MILLISECONDS. The shape has 120 steps, with that pause after each, and all is freed at the end.
SCENARIO(shape) {
  const std::string_view shape = argument(0);
  const Gpu gpu;
  std::vector<void*> held;
  const auto pause = [](std::size_t steps) {
    std::this_thread::sleep_for(std::chrono::milliseconds(steps * number(1)));
  };
  for (std::size_t step = 0; step < 120; ++step, pause(1)) {
    std::size_t more = 1;
    if (shape.starts_with("bursts")) more = step % 30 == 0 ? 25 : 0;
    if (shape == "warms_up") more = step < 60 ? 1 : 0;
    if (shape == "replaces" || (shape == "sawtooth" && step % 40 == 0)) free_all(gpu, std::exchange(held, {}));
    while (more-- != 0) held.push_back(gpu.memory(shape == "replaces" ? (step + 1) << 10 : 1024));  // @shaped
    if (!shape.ends_with("only")) ok(zeMemFree(gpu.context, gpu.memory(64)));
  }
  pause(200);
  free_all(gpu, held);
}
