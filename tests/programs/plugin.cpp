// A library that links the loader. It is opened by `opener`, and linked into `with_global`.
#include <level_zero/ze_ddi.h>

#include <memory>

#include "gpu.hpp"

namespace {

struct Cache {
  ~Cache() { ok(zeCommandQueueDestroy(queue)); }
  Gpu gpu;
  ze_command_queue_handle_t queue = gpu.queue();
};
std::unique_ptr<Cache> cache;

}  // namespace

extern "C" {

void fill_global_cache() { cache = std::make_unique<Cache>(); }

void leak_in_plugin() {
  const Gpu gpu;
  ok(zeCommandQueueDestroy(gpu.queue()));
  gpu.queue();  // @in_plugin
}

void churn_in_plugin() {
  const Gpu gpu;
  ok(zeCommandQueueDestroy(gpu.queue()));
}

// As older static loaders do.
void leak_through_table() {
  const Gpu gpu;
  // With room for the slots that a newer loader fills.
  struct {
    ze_command_queue_dditable_t queues;
    std::array<void*, 64> newer;
  } table{};
  ok(zeGetCommandQueueProcAddrTable(ZE_API_VERSION_CURRENT, &table.queues));
  ze_command_queue_handle_t queue = nullptr;
  ok(table.queues.pfnCreate(gpu.context, gpu.device(), &kQueue, &queue));
  ok(table.queues.pfnDestroy(queue));
  ok(table.queues.pfnCreate(gpu.context, gpu.device(), &kQueue, &queue));
}
}
