#include "tracking/checks/pointers.hpp"

#include <algorithm>

#include "os/process.hpp"
#include "tracking/core/errors.hpp"

namespace zeleak::tracking {
namespace {

ledger::Found live_around(LedgerWriter& writer, Kind family, std::uint64_t address) {
  if (!writer.objects.has_had(family)) return {};
  ledger::Found found = writer.objects.find(family, address);
  if (found.state == ledger::State::live) return found;
  const auto start = writer.ranges_of(family)->around(address, 1);
  found = start ? writer.objects.find(family, *start) : ledger::Found{};
  return found.state == ledger::State::live ? found : ledger::Found{};
}

// SYCL may be given memory of Level Zero's. The other way round, a library may well copy all of a slab.
std::optional<Allocation> allocation_for(ThreadState& thread, const Submitter& call, std::uint64_t address) {
  const bool is_sycl = row_of(call.function).layer == Layer::sycl;
  const Allocation& recent = thread.recent_allocation(address);
  if (address - recent.start < recent.bytes && (is_sycl || recent.kind != Kind::sycl_usm) &&
      thread.objects().is_live(recent.link)) {
    return recent;
  }
  for (const Kind family : {Kind::sycl_usm, Kind::memory, Kind::virtual_mapping}) {
    if (family == Kind::sycl_usm && !is_sycl) continue;
    if (const auto found = allocation_at(thread, family, address)) return thread.recent_allocation(address) = *found;
  }
  return std::nullopt;
}

// The allocation that held an address which is in none now, if it is surely nobody's: it is in a slab of SYCL's pool,
// or it cannot be read. Device memory never can, so that takes knowing of all allocations. A freed host block that can
// be read proves nothing: the GPU driver keeps those of up to 2 MiB, and malloc may have been given the others.
std::optional<FreedMemory::Entry> freed_around(LedgerWriter& writer, const Submitter& call, std::uint64_t address) {
  const auto freed = writer.checks.freed_memory.around(address);
  if (!freed) return std::nullopt;
  if (live_around(writer, Kind::memory, address).state == ledger::State::live) {
    return freed->kind == Kind::sycl_usm && row_of(call.function).layer == Layer::sycl ? freed : std::nullopt;
  }
  return os::is_readable(address) || may_miss_creates(writer) ? std::nullopt : freed;
}

// Adjacent mappings are one range.
std::uint64_t room_in(ThreadState& thread, const Allocation& allocation, std::uint64_t wanted) {
  std::uint64_t room = allocation.bytes;
  while (allocation.kind == Kind::virtual_mapping && room < wanted) {
    const auto next = allocation_at(thread, Kind::virtual_mapping, allocation.start + room);
    if (!next) break;
    room = next->start + next->bytes - allocation.start;
  }
  return room;
}

bool is_in_another_context(const Submitter& call, const Allocation& allocation) {
  return allocation.kind != Kind::virtual_mapping && layer_of(allocation.kind) == row_of(call.function).layer &&
         call.context && allocation.context && call.context != allocation.context;
}

struct Complaint {
  FindingType type;
  const Pointer* pointer;
  FreedMemory::Entry memory;  // which may be live
};

FreedMemory::Entry entry_of(const Allocation& allocation, std::uint64_t bytes) {
  return {allocation.start, bytes, allocation.stack, 0, allocation.kind};
}

[[gnu::noinline]] void complain(ThreadState& thread, const Submitter& call, const Complaint& complaint) {
  LedgerWriter& writer = thread.writer();
  const auto& [type, pointer, memory] = complaint;
  const Kind kernels = row_of(call.function).layer == Layer::sycl ? Kind::sycl_kernel : Kind::kernel;
  const std::string kernel(pointer->kernel == 0 ? "" : writer.names.name_of(kernels, pointer->kernel));
  const ledger::Ref stack = thread.stack_of(call.words);
  if (thread.simulator_checks()) {
    // The simulator will tell whether the kernel touches that memory.
    if (type == FindingType::dangling_argument && !writer.checks.simulator.is_unchecked(kernel)) return;
    if (severity_of(type) == Severity::error) writer.checks.simulator.note_reported(stack, memory.start);
  }
  thread.count_error({.stack = stack,
                      .created_stack = memory.created_stack,
                      .destroyed_stack = memory.destroyed_stack,
                      .function = call.function,
                      .type = type,
                      .kind = memory.kind,
                      .access = {static_cast<std::int64_t>(pointer->address - memory.start), pointer->bytes,
                                 memory.bytes, writer.journal.text(kernel), pointer->argument, pointer->operand}});
}

void check_accesses(ThreadState& thread, const Submitter& call, std::span<const Pointer> pointers,
                    std::vector<Pointer>& used) {
  std::optional<Complaint> worst;
  for (const Pointer& pointer : pointers) {
    if (pointer.address == 0 || pointer.bytes == 0) continue;
    const auto allocation = allocation_for(thread, call, pointer.address);
    if (!allocation) {
      if (const auto freed = freed_around(thread.writer(), call, pointer.address)) {
        worst = {FindingType::use_after_destroy, &pointer, *freed};
      }
      continue;
    }
    used.emplace_back(pointer).allocation = *allocation;
    const std::uint64_t offset = pointer.address - allocation->start;
    const std::uint64_t room = room_in(thread, *allocation, offset + pointer.bytes);
    const bool overruns = pointer.bytes > room - offset;
    const bool is_misplaced = !pointer.in_any_context && is_in_another_context(call, *allocation);
    if (overruns ? !worst || worst->type == FindingType::wrong_context : is_misplaced && !worst) {
      worst = {overruns ? FindingType::out_of_bounds : FindingType::wrong_context, &pointer,
               entry_of(*allocation, room)};
    }
  }
  if (worst) complain(thread, call, *worst);
}

// Those of one launch.
void check_arguments(ThreadState& thread, const Submitter& call, std::span<const Pointer> arguments,
                     std::vector<Pointer>& used, std::optional<Complaint>& worst) {
  constexpr std::uint64_t kLowestAddress = 1 << 16;
  const std::size_t first = used.size();
  for (const Pointer& argument : arguments) {
    const auto allocation =
        argument.address < kLowestAddress ? std::nullopt : allocation_for(thread, call, argument.address);
    if (!allocation) continue;
    used.emplace_back(argument).allocation = *allocation;
    if (!worst && is_in_another_context(call, *allocation)) {
      worst = {FindingType::wrong_context, &argument, entry_of(*allocation, allocation->bytes)};
    }
  }
  const std::span live = std::span(used).subspan(first);
  // The end of one argument's memory is the start of whatever comes next, and a kernel may be given both ends.
  const auto is_an_end = [&](std::uint64_t value) {
    return std::ranges::any_of(
        live, [&](const Pointer& other) { return other.allocation.start + other.allocation.bytes == value; });
  };
  for (const Pointer& argument : arguments) {
    if (argument.address < kLowestAddress || std::ranges::count(live, argument.address, &Pointer::address) != 0) {
      continue;
    }
    const auto freed = freed_around(thread.writer(), call, argument.address);
    // A kernel may be given a reserved range of which only parts are mapped.
    if (freed && freed->kind != Kind::virtual_mapping && !is_an_end(argument.address)) {
      worst = {FindingType::dangling_argument, &argument, *freed};
    }
  }
  for (Pointer& pointer : live) pointer.may_be_unused = is_an_end(pointer.address);
}

}  // namespace

std::optional<Allocation> allocation_at(ThreadState& thread, Kind family, std::uint64_t address) {
  const ledger::Found found = live_around(thread.writer(), family, address);
  const ledger::Object& object = found.object;
  // The size of what is opened from an IPC handle is not known.
  if (found.state != ledger::State::live || object.by_runtime || object.bytes == 0) return std::nullopt;
  return Allocation{object.value, object.bytes, found.link, object.parent, object.stack, object.function, object.kind};
}

bool is_in_drivers_memory(LedgerWriter& writer, std::uint64_t address) {
  return std::ranges::any_of(std::array{Kind::memory, Kind::virtual_mapping}, [&](Kind family) {
    return live_around(writer, family, address).state == ledger::State::live;
  });
}

void check_pointers(ThreadState& thread, const Submitter& call, std::span<const Pointer> pointers,
                    std::vector<Pointer>& used) {
  check_accesses(thread, call, pointers, used);
  const auto is_argument = [](const Pointer& pointer) { return pointer.operand == ledger::Operand::argument; };
  std::optional<Complaint> worst;
  for (auto first = std::ranges::find_if(pointers, is_argument); first != pointers.end();) {
    // A list or a graph has many launches, and each numbers its arguments anew.
    auto end = first + 1;
    while (end != pointers.end() && is_argument(*end) && end->argument > (end - 1)->argument) ++end;
    check_arguments(thread, call, {first, end}, used, worst);
    first = std::find_if(end, pointers.end(), is_argument);
  }
  if (worst) complain(thread, call, *worst);
}

void note_freed(ThreadState& thread, ledger::Link link) {
  LedgerWriter& writer = thread.writer();
  const ledger::Record& record = thread.objects().retiring(link);
  const ledger::Object& object = record.object;
  if (object.kind == Kind::memory) {
    writer.checks.exports.note_freed(object.value, object.bytes, writer.region.header().freed_while_exported);
  }
  if (!writer.policy.check_uses || object.by_runtime || object.kind == Kind::imported_host_pointer) return;
  writer.checks.freed_memory.add({object.value, object.bytes, object.stack, record.extra, object.kind});
}

}  // namespace zeleak::tracking
