#include "analysis/errors.hpp"

#include <fmt/format.h>

#include "analysis/call_stacks.hpp"
#include "analysis/sites.hpp"
#include "analysis/words.hpp"
#include "os/unicode.hpp"
#include "symbols/names.hpp"

namespace zeleak {
namespace {

using ledger::Operand;

std::string words_for(const ledger::MemoryAccess& access, const std::string& kernel) {
  if (access.allocated == 0) return "";
  const std::string where = fmt::format("offset {} of the {} allocated", access.offset, access.allocated);
  if (access.operand == Operand::argument) {
    const std::string whose =
        kernel.empty() ? "the kernel" : fmt::format("kernel \"{}\"", readable_kernel_name(kernel));
    return fmt::format("argument {} of {} points to {}", access.argument, whose, where);
  }
  const std::string_view which = access.operand == Operand::source        ? "the source: "
                                 : access.operand == Operand::destination ? "the destination: "
                                                                          : "";
  return fmt::format("{}{} byte{} at {}", which, access.size, access.size == 1 ? "" : "s", where);
}

// The function of sycl::queue that gives this command. The stack tells those apart that give the same one.
std::string call_behind(const ledger::Error& error, const Stack& stack) {
  const std::string_view title = title_of(error.function);
  if (title != kSubmit) return std::string(title);
  const auto caller = caller_of_sycl(stack);
  for (auto frame = std::make_reverse_iterator(caller); frame != stack.rend(); ++frame) {
    std::string name = short_name(bare_name(frame->function));
    if (is_command_of_queue(name)) return name;
  }
  switch (error.function) {
    case FunctionId::urEnqueueUSMMemcpy:
      return "sycl::queue::memcpy";
    case FunctionId::urEnqueueUSMFill:
      return error.access.kernel != 0 ? "sycl::queue::fill" : "sycl::queue::memset";
    case FunctionId::urEnqueueUSMMemcpy2D:
      return "sycl::queue::ext_oneapi_memcpy2d";
    case FunctionId::urEnqueueUSMFill2D:
      return "sycl::queue::ext_oneapi_fill2d";
    case FunctionId::urEnqueueUSMPrefetch:
      return "sycl::queue::prefetch";
    case FunctionId::urEnqueueUSMAdvise:
      return "sycl::queue::mem_advise";
    case FunctionId::urEnqueueCommandBufferExp:
    case FunctionId::urCommandBufferEnqueueExp:
      return "sycl::queue::ext_oneapi_graph";
    default:
      return std::string(title);
  }
}

// Of a copy or fill that was checked as it was given. A prefetch or an advice touches nothing.
std::optional<TouchedBytes> touched_by_command(const ledger::Error& error) {
  const ledger::MemoryAccess& access = error.access;
  const bool is_copy = access.operand == Operand::source || access.operand == Operand::destination;
  if (access.allocated == 0 || (!is_copy && !contains(name_of(error.function), "Fill"))) return std::nullopt;
  return TouchedBytes{is_copy ? channel::By::copy : channel::By::fill,
                      std::nullopt,
                      access.operand != Operand::source,
                      access.size,
                      access.offset,
                      access.allocated};
}

void add_what_was_seen(Finding& finding, const ledger::Error& error, const ledger::Snapshot& snapshot) {
  const auto& [work_item, kernel_stack, is_seen, is_write, problem, by, earlier_kernel, earlier_by, earlier_is_write] =
      error.seen;
  const std::string kernel = valid_utf8(snapshot.names.at(error.access.kernel));
  finding.access = {by,
                    problem,
                    is_write != 0,
                    error.access.size,
                    error.access.offset,
                    error.access.allocated,
                    work_item,
                    valid_utf8(kernel_type_name(kernel))};
  if (error.type == FindingType::missing_wait || error.type == FindingType::released_in_flight) {
    finding.access->earlier = {earlier_by, earlier_is_write != 0,
                               valid_utf8(kernel_type_name(valid_utf8(snapshot.names.at(earlier_kernel))))};
  }
  if (by == channel::By::host) finding.function = "host access";
  if (by != channel::By::kernel || error.type == FindingType::released_in_flight) return;
  Stack frames;
  for (const ledger::SourceFrame& frame : snapshot.kernel_stacks.at(kernel_stack)) {
    frames.push_back(
        {valid_utf8(kernel_type_name(frame.function)), valid_utf8(frame.file), frame.line, "", 0, Language::kernel});
  }
  if (frames.empty()) frames.push_back({.language = Language::kernel});
  if (frames.back().function.empty()) frames.back().function = finding.access->kernel;
  finding.stack.insert(finding.stack.begin(), frames.begin(), frames.end());
}

}  // namespace

Finding finding_of(const ledger::Error& error, const ledger::Snapshot& snapshot, Symbolizer& symbolizer) {
  const auto stack_of = [&](ledger::Ref stack, std::optional<FunctionId> function = {}) {
    return stack_of_call(function, snapshot.stacks.at(stack), snapshot, symbolizer);
  };
  const bool is_hosts = error.seen.is_seen != 0 && error.seen.by == channel::By::host;
  Finding finding{.type = error.type,
                  .kind = error.kind,
                  .amount = {error.count, 0},
                  .stack = stack_of(error.stack, is_hosts ? std::nullopt : std::optional(error.function)),
                  .shares = {{0, error.count}}};
  finding.function = call_behind(error, finding.stack);
  if (error.seen.is_seen != 0) {
    add_what_was_seen(finding, error, snapshot);
    symbolizer.quote(finding.stack, snapshot.process);
  } else {
    finding.detail = words_for(error.access, valid_utf8(snapshot.names.at(error.access.kernel)));
    finding.access = touched_by_command(error);
  }
  add_labels(finding.labels, snapshot.stacks.at(error.stack).labels_of_errors);
  finding.relate(StackTitle::created, stack_of(error.created_stack));
  finding.relate(StackTitle::destroyed, stack_of(error.destroyed_stack));
  finding.relate(StackTitle::submitted, stack_of(error.submitted_stack));
  return finding;
}

}  // namespace zeleak
