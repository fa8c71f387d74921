// A program with its own spdlog and unwinder, which throws through a Level Zero call.
#include <level_zero/layers/zel_tracing_api.h>
#include <spdlog/spdlog.h>

#include <stdexcept>

#include "gpu.hpp"

int main() {
  spdlog::set_pattern("%v");
  const Gpu gpu;
  auto* queue = gpu.queue();
  const zel_tracer_desc_t description{ZEL_STRUCTURE_TYPE_TRACER_DESC, nullptr, &queue};
  zel_tracer_handle_t tracer = nullptr;
  ok(zelTracerCreate(&description, &tracer));
  zel_core_callbacks_t callbacks{};
  callbacks.CommandList.pfnCreateCb = [](ze_command_list_create_params_t*, ze_result_t, void*, void**) {
    throw std::runtime_error("from a callback");
  };
  ok(zelTracerSetPrologues(tracer, &callbacks));
  ok(zelTracerSetEnabled(tracer, 1));
  try {
    gpu.list();
  } catch (const std::exception& error) {
    spdlog::info("caught {}", error.what());
  }
  ok(zeCommandQueueDestroy(queue));
}
