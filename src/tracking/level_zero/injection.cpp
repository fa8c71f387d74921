#include "tracking/level_zero/injection.hpp"

namespace zeleak::tracking {

void number_call(ThreadState& thread, Call& call) {
  LedgerWriter& writer = thread.writer();
  const FunctionId function = id_of(call.row);
  const std::uint64_t number = ++writer.attempts[index_of(function)];
  if (writer.policy.learns_sites && call.row.role == Role::acquire) {
    writer.journal.count_site(function, thread.stack_of(call.words), number);
  }

  const auto& wanted = writer.policy.fail;
  call.fails = wanted && wanted->function == function && wanted->number == number;
  if (!call.fails) return;
  ledger::Header& header = writer.region.header();
  header.injected_function = function;
  header.injected_call = number;
  header.injected_stack = thread.stack_of(call.words);
  ledger::shared(header.injected).store(1, std::memory_order_release);
}

Result injected_error(const Function& row) noexcept {
  if (row.role == Role::release) return Result::handle_object_in_use;
  if (id_of(row) == FunctionId::zeModuleCreate) return Result::module_build_failure;
  if (id_of(row) == FunctionId::zeModuleDynamicLink) return Result::module_link_failure;
  const bool on_device = has(row.kind, trait::on_device);
  return on_device && id_of(row) != FunctionId::zeMemAllocHost ? Result::out_of_device_memory
                                                               : Result::out_of_host_memory;
}

}  // namespace zeleak::tracking
