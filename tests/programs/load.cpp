// Programs that run long or hard.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

struct Held {
  std::size_t kind;
  void* handle;
};

Held make(const Gpu& gpu, ze_event_pool_handle_t pool, std::size_t kind) {
  if (kind == 0) return {kind, gpu.queue()};
  if (kind == 1) return {kind, gpu.list()};
  if (kind == 2) return {kind, gpu.memory(64)};
  return {kind, event_in(pool)};
}

void release(const Gpu& gpu, Held held) {
  if (held.kind == 0) ok(zeCommandQueueDestroy(static_cast<ze_command_queue_handle_t>(held.handle)));
  if (held.kind == 1) ok(zeCommandListDestroy(static_cast<ze_command_list_handle_t>(held.handle)));
  if (held.kind == 2) ok(zeMemFree(gpu.context, held.handle));
  if (held.kind > 2) ok(zeEventDestroy(static_cast<ze_event_handle_t>(held.handle)));
}

}  // namespace

// SEED THREADS CALLS: creates and releases at random, also what other threads made, and leaks what is left.
SCENARIO(random_calls) {
  Gpu gpu;
  auto* pool = gpu.pool();
  std::mutex mutex;
  Held handed_over = make(gpu, pool, 0);
  std::vector<std::jthread> threads(number(1));
  if (*argument(3) != '\0') pause_at("ready");
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::jthread([&, t] {
      std::mt19937_64 random(number(0) + t);
      std::vector<Held> held;
      for (std::size_t i = number(2); i > 0; --i) {
        if (held.empty() || random() % 100 < 51) {
          held.push_back(make(gpu, pool, random() % 16));
          continue;
        }
        std::swap(held[random() % held.size()], held.back());
        if (random() % 8 == 0) {
          const std::lock_guard lock(mutex);
          std::swap(held.back(), handed_over);
        }
        release(gpu, held.back());
        held.pop_back();
      }
    });
  }
  threads.clear();
  gpu.context = nullptr;
}

// Holds 1,000 lists throughout, and a window of 256 events that never stops moving.
SCENARIO(churns) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  for (int i = 0; i < 1000; ++i) gpu.list();
  std::vector<ze_event_handle_t> events(256);
  for (auto& event : events) event = event_in(pool);
  const std::jthread thread([&](const std::stop_token& stop) {
    for (std::size_t i = 0; !stop.stop_requested(); ++i) {
      ok(zeEventDestroy(events[i % events.size()]));
      events[i % events.size()] = event_in(pool);
      if (i % 64 == 0 && i < 5'000'000) gpu.queue();  // the tables grow
    }
  });
  pause_at("ready");
}

// Does what each line of its input says, and answers "ok". Everything is released at the end.
SCENARIO(server) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::vector<Held> held;
  std::cout << "ok" << std::endl;
  std::string what;
  for (std::size_t count = 0; std::cin >> what >> count; std::cout << "ok" << std::endl) {
    for (; count > 0; --count) {
      if (what == "lists") held.push_back({1, gpu.list()});            // @server_list
      if (what == "memory") held.push_back({2, gpu.memory(1 << 20)});  // @server_memory
      if (what == "events") held.push_back({3, event_in(pool)});       // @server_event
    }
  }
  for (const Held& each : held) release(gpu, each);
  ok(zeEventPoolDestroy(pool));
}

// intel/llvm#23073, beside a steady pool and churn. The count follows the clock, so a busy machine changes nothing.
SCENARIO(cache_that_only_grows) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::vector<Held> held(50);
  for (Held& each : held) each = {1, gpu.list()};
  const auto start = std::chrono::steady_clock::now();
  for (int tick = 0; tick < 4000; ++tick) {
    std::this_thread::sleep_until(start + std::chrono::milliseconds(tick));
    held.push_back({3, event_in(pool)});  // @growing_cache
    release(gpu, {2, gpu.memory(64)});
  }
  for (const Held& each : held) release(gpu, each);
  ok(zeEventPoolDestroy(pool));
}

// intel/llvm#20253
SCENARIO(piles_up_until_memory_ends) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::vector<Held> held;
  for (int failures = 0; failures < 3;) {
    held.push_back({3, event_in(pool)});  // @piling_events
    void* memory = nullptr;
    zeMemAllocDevice(gpu.context, &kDeviceMemory, 1 << 30, 0, gpu.device(), &memory);  // @piling_memory
    if (memory != nullptr) {
      held.push_back({2, memory});
    } else {
      ++failures;
    }
  }
  for (const Held& each : held) release(gpu, each);
  ok(zeEventPoolDestroy(pool));
}
