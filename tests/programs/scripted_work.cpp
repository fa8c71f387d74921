// Runs the script that tests/process/work_generator.py writes, and describes.
#include <iostream>
#include <thread>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

class Script : Gpu {
 public:
  Script() : events_(pool()) {
    constexpr std::size_t kBytes = 3 * 4096;
    const ze_host_mem_alloc_desc_t pinned{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    arrays_[0] = memory(kBytes);
    ok(zeMemAllocHost(context, &pinned, kBytes, 0, &arrays_[1]));
    ok(zeMemAllocShared(context, &kDeviceMemory, &pinned, kBytes, 0, device(), &arrays_[2]));
  }
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script() {
    for (std::size_t i = 0; i < streams_.size(); ++i) wait_for_stream(i);
    for (auto* event : made_) ok(zeEventDestroy(event));
    for (auto* each : used_lists_) ok(zeCommandListDestroy(each));
    for (const Stream& stream : streams_) {
      ok(zeCommandListDestroy(stream.list));
      if (stream.queue != nullptr) ok(zeCommandQueueDestroy(stream.queue));
    }
    for (void* array : arrays_) ok(zeMemFree(context, array));
    ok(zeEventPoolDestroy(events_));
  }

  void obey(const std::string& word) {
    if (word == "stream") return add_stream();
    if (word == "fill" || word == "copy" || word == "barrier") return append(word);
    if (word == "execute") return execute(streams_.at(next()));
    if (word == "thread") return std::thread([this] { obey(next<std::string>()); }).join();
    if (word == "wait_stream") return wait_for_stream(next());
    if (word == "wait_event") return ok(zeEventHostSynchronize(made_.at(next()), 1'000'000'000));
    if (word == "query_event") return ok(zeEventQueryStatus(made_.at(next())));
    volatile char* byte = place();
    if (word == "host_write") *byte = 1;
    if (word == "host_read") latest_ = *byte;
  }

 private:
  struct Stream {
    bool in_order = false;
    ze_command_queue_handle_t queue = nullptr;  // null if the list is immediate
    ze_command_list_handle_t list = nullptr;
  };

  template <class T = std::size_t>
  static T next() {
    T value{};
    require(static_cast<bool>(std::cin >> value));
    return value;
  }

  char* place() {
    char* array = static_cast<char*>(arrays_.at(next()));
    return array + next();
  }

  void new_list(Stream& stream) {
    ze_command_list_desc_t description = kList;
    description.flags = stream.in_order ? 8 : 0;
    ok(zeCommandListCreate(context, device(), &description, &stream.list));
  }

  void add_stream() {
    const bool is_immediate = next() != 0;
    Stream& stream = streams_.emplace_back(Stream{next() != 0, is_immediate ? nullptr : queue()});
    ze_command_queue_desc_t description = kQueue;
    description.flags = stream.in_order ? 2 : 0;
    is_immediate ? ok(zeCommandListCreateImmediate(context, device(), &description, &stream.list)) : new_list(stream);
  }

  void append(const std::string& word) {
    auto* list = streams_.at(next()).list;
    std::vector<ze_event_handle_t> waits(next());
    for (auto& event : waits) event = made_.at(next());
    const auto count = static_cast<std::uint32_t>(waits.size());
    auto* signal = made_.emplace_back(event_in(events_));
    if (word == "barrier") return ok(zeCommandListAppendBarrier(list, signal, count, waits.data()));
    const std::size_t size = next();
    char* to = place();
    ok(word == "fill" ? zeCommandListAppendMemoryFill(list, to, "x", 1, size, signal, count, waits.data())
                      : zeCommandListAppendMemoryCopy(list, to, place(), size, signal, count, waits.data()));
  }

  void execute(Stream& stream) {
    ok(zeCommandListClose(stream.list));
    ok(zeCommandQueueExecuteCommandLists(stream.queue, 1, &used_lists_.emplace_back(stream.list), nullptr));
    new_list(stream);
  }

  // Through a fence or an event, since the oldest loader cannot wait for an immediate list.
  void wait_for_stream(std::size_t index) {
    const Stream& stream = streams_.at(index);
    if (stream.queue != nullptr) {
      const ze_fence_desc_t description{ZE_STRUCTURE_TYPE_FENCE_DESC};
      ze_fence_handle_t fence = nullptr;
      ok(zeFenceCreate(stream.queue, &description, &fence));
      auto* empty = used_lists_.emplace_back(list());
      ok(zeCommandListClose(empty));
      ok(zeCommandQueueExecuteCommandLists(stream.queue, 1, &empty, fence));
      ok(zeFenceHostSynchronize(fence, UINT64_MAX));
      return ok(zeFenceDestroy(fence));
    }
    auto* event = event_in(events_);
    ok(zeCommandListAppendBarrier(stream.list, event, 0, nullptr));
    ok(zeEventHostSynchronize(event, UINT64_MAX));
    ok(zeEventDestroy(event));
  }

  ze_event_pool_handle_t events_;
  std::array<void*, 3> arrays_{};
  std::vector<Stream> streams_;
  std::vector<ze_event_handle_t> made_;
  std::vector<ze_command_list_handle_t> used_lists_;
  char latest_ = 0;
};

}  // namespace

SCENARIO(obeys_script) {
  Script script;
  for (std::string word; std::cin >> word;) script.obey(word);
}
