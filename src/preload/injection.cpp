#include "preload/injection.hpp"

#include <fmt/format.h>

#include "preload/definitions.hpp"
#include "preload/thread.hpp"

namespace zeleak::preload {

void number_call(Thread& thread, Call& call) {
  Recorder& recorder = thread.recorder();
  const FunctionId function = id_of(call.row);
  const std::uint64_t number = ++recorder.attempts[index_of(function)];
  if (thread.tracer().learns_sites() && call.row.role == Role::acquire) {
    recorder.journal.count_site(function, thread.stack_of(call.origin()), number);
  }

  const auto& wanted = thread.tracer().options().fail;
  call.fails = wanted && wanted->function == function && wanted->number == number;
  if (!call.fails) return;
  ledger::Header& header = recorder.region.header();
  header.injected_function = function;
  header.injected_call = number;
  header.injected_stack = thread.stack_of(call.origin());
  ledger::shared(header.injected).store(1, std::memory_order_release);
  const Log& log = thread.tracer().log();
  if (log.wants(Log::Level::info)) {
    log.write(Log::Level::info, fmt::format("failing call {} of {}", number, call.row.name));
  }
}

Result injected_error(const Function& row) noexcept {
  if (row.role == Role::release) return Result::handle_object_in_use;
  if (id_of(row) == FunctionId::zeModuleCreate) return Result::module_build_failure;
  if (id_of(row) == FunctionId::zeModuleDynamicLink) return Result::module_link_failure;
  const bool on_device = occupies_memory(row.kind) || row.kind == Kind::image || row.kind == Kind::virtual_mapping;
  return on_device && id_of(row) != FunctionId::zeMemAllocHost ? Result::out_of_device_memory
                                                               : Result::out_of_host_memory;
}

ModuleDestroy module_destroyer() noexcept {
  return reinterpret_cast<ModuleDestroy>(loader_function("zeModuleDestroy"));
}

}  // namespace zeleak::preload
