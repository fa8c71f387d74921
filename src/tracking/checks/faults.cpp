#include "tracking/checks/faults.hpp"

#include <fmt/format.h>

#include "tracking/checks/checks.hpp"

namespace zeleak::tracking {
namespace {

using channel::By;
using channel::Problem;

FindingType type_for(Problem problem) {
  switch (problem) {
    case Problem::out_of_bounds:
    case Problem::out_of_local_bounds:
      return FindingType::out_of_bounds;
    case Problem::freed:
      return FindingType::use_after_destroy;
    case Problem::uninitialized:
      return FindingType::uninitialized_read;
    case Problem::unordered:
    case Problem::changed:
      return FindingType::missing_wait;
    case Problem::freed_under_it:
      return FindingType::released_in_flight;
    default:
      return FindingType::invalid_access;
  }
}

// Says whose memory it is, in the layer in which the program asked for it.
void add_allocation(ThreadState& thread, std::uint64_t begin, ledger::Error& error) {
  ledger::Objects& objects = thread.objects();
  for (const Kind family : {Kind::sycl_usm, Kind::memory, Kind::virtual_mapping}) {
    const ledger::Found found = objects.find(family, begin);
    if (found.state == ledger::State::free) continue;
    const ledger::Link owner = found.object.get(ledger::Relation::made_for);
    const ledger::Object& object = objects.is_live(owner) ? objects.object_in_use(owner) : found.object;
    // The adapter gives a buffer its memory during the first command that uses it, and does not say whose it is.
    error.kind = object.by_runtime && object.kind == Kind::memory ? Kind::sycl_buffer : object.kind;
    error.created_stack = object.stack;
    error.destroyed_stack = found.destroyed_stack();
    return;
  }
}

ledger::Ref store_frames(ledger::Journal& journal, const channel::Fault& fault) {
  std::vector<ledger::Ref> frames;
  for (const auto& [function, file, line] : std::span(fault.frames, fault.frame_count)) {
    // The name of a template's instance may be longer than a text can be, and must not push the file out.
    frames.push_back(
        journal.text(fmt::format("{0}{1}{2:.{3}}{1}{4}", line, '\0', function, ledger::kMaxBlobBytes / 2, file)));
  }
  return journal.text({reinterpret_cast<const char*>(frames.data()), frames.size() * sizeof(ledger::Ref)});
}

// SYCL runs these as kernels of its own.
bool is_transfer(FunctionId function) {
  return function == FunctionId::urEnqueueUSMFill || function == FunctionId::urEnqueueUSMFill2D ||
         function == FunctionId::urEnqueueUSMMemcpy2D;
}

}  // namespace

ledger::Error* record_fault(ThreadState& thread, const channel::Fault& fault) {
  LedgerWriter& writer = thread.writer();
  const channel::Access& access = fault.access;
  const auto origin = std::bit_cast<CommandOrigin::Token>(fault.origin.token);
  const auto earlier = std::bit_cast<CommandOrigin::Token>(fault.earlier.origin.token);
  const bool is_checked_here = access.by == By::copy || access.by == By::fill || is_transfer(origin.function);
  if (is_checked_here && writer.checks.simulator.is_reported(origin.stack, access.begin)) return nullptr;
  if (access.problem == Problem::freed_under_it) {
    if (origin.must_have_waited == 0) return nullptr;
    if (ledger::Error* warning = std::exchange(thread.origin().warning, nullptr)) withdraw(*warning);
  }

  ledger::Error error{
      .count = fault.count,
      .stack = access.by == By::host ? thread.interrupted_stack(fault.signal_context) : origin.stack,
      .submitted_stack = earlier.stack,
      .function = origin.function,
      .type = type_for(access.problem),
      .kind = row_of(origin.function).layer == Layer::sycl ? Kind::sycl_usm : Kind::memory,
      .access = {access.allocated == 0 ? 0 : static_cast<std::int64_t>(access.address - access.begin), access.size,
                 access.allocated, writer.journal.text(fault.kernel)},
      .seen = {access.work_item, store_frames(writer.journal, fault), 1, access.is_write, access.problem, access.by,
               writer.journal.text(fault.earlier.kernel), fault.earlier.by, fault.earlier.is_write}};
  if (access.allocated != 0 && access.problem != Problem::out_of_local_bounds) {
    add_allocation(thread, access.begin, error);
  }
  if (access.problem == Problem::freed_under_it) error.destroyed_stack = 0;  // that is its own stack
  ledger::Error* entry = thread.count_error(error);
  if (fault.is_provisional) std::erase(thread.new_errors(), entry);
  return entry;
}

}  // namespace zeleak::tracking
