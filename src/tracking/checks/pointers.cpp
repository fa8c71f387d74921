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
// or it cannot be read. Device memory never can, so that takes knowing of all allocations.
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

// Host and shared memory can stand in any context for plain host memory.
bool is_in_another_context(const Submitter& call, const Allocation& allocation) {
  const bool is_on_device =
      allocation.function == FunctionId::zeMemAllocDevice || allocation.function == FunctionId::urUSMDeviceAlloc;
  return is_on_device && layer_of(allocation.kind) == row_of(call.function).layer && call.context &&
         allocation.context && call.context != allocation.context;
}

void complain(ThreadState& thread, const Submitter& call, ledger::Error error) {
  error.stack = thread.stack_of(call.words);
  error.function = call.function;
  thread.count_error(error);
}

ledger::Error error_about(FindingType type, const FreedMemory::Entry& freed, const Pointer& pointer) {
  return {.created_stack = freed.created_stack,
          .destroyed_stack = freed.destroyed_stack,
          .type = type,
          .kind = freed.kind,
          .access = {pointer.address - freed.start, pointer.bytes, freed.bytes}};
}

}  // namespace

std::optional<Allocation> allocation_at(ThreadState& thread, Kind family, std::uint64_t address) {
  const ledger::Found found = live_around(thread.writer(), family, address);
  const ledger::Object& object = found.object;
  // The size of what is opened from an IPC handle is not known.
  if (found.state != ledger::State::live || object.by_runtime || object.bytes == 0) return std::nullopt;
  return Allocation{object.value, object.bytes, found.link, object.parent, object.stack, object.function, object.kind};
}

void check_access(ThreadState& thread, const Submitter& call, std::span<const Pointer> pointers,
                  std::vector<Pointer>& used) {
  std::optional<ledger::Error> worst;
  for (const Pointer& pointer : pointers) {
    if (pointer.address == 0 || pointer.bytes == 0) continue;
    const auto allocation = allocation_for(thread, call, pointer.address);
    if (!allocation) {
      if (const auto freed = freed_around(thread.writer(), call, pointer.address)) {
        worst = error_about(FindingType::use_after_destroy, *freed, pointer);
      }
      continue;
    }
    used.emplace_back(pointer).allocation = *allocation;
    const std::uint64_t offset = pointer.address - allocation->start;
    const std::uint64_t room = room_in(thread, *allocation, offset + pointer.bytes);
    const bool overruns = pointer.bytes > room - offset;
    const bool is_misplaced = !pointer.in_any_context && is_in_another_context(call, *allocation);
    if (overruns ? !worst || worst->type == FindingType::wrong_context : is_misplaced && !worst) {
      worst = {.created_stack = allocation->stack,
               .type = overruns ? FindingType::out_of_bounds : FindingType::wrong_context,
               .kind = allocation->kind,
               .access = {offset, pointer.bytes, room}};
    }
  }
  if (worst) complain(thread, call, *worst);
}

void check_arguments(ThreadState& thread, const Submitter& call, std::span<const std::uint64_t> values,
                     std::vector<Pointer>& used) {
  constexpr std::uint64_t kLowestAddress = 1 << 16;
  const auto first = static_cast<std::ptrdiff_t>(used.size());
  std::optional<ledger::Error> error;
  for (const std::uint64_t value : values) {
    const auto allocation = value < kLowestAddress ? std::nullopt : allocation_for(thread, call, value);
    if (!allocation) continue;
    used.push_back({value, 0, false, *allocation});
    if (is_in_another_context(call, *allocation)) {
      error = {.created_stack = allocation->stack,
               .type = FindingType::wrong_context,
               .kind = allocation->kind,
               .access = {value - allocation->start, 0, allocation->bytes}};
    }
  }
  // The end of one argument's memory is the start of whatever comes next, and a kernel may be given both ends.
  const auto is_an_end = [&](std::uint64_t value) {
    return std::any_of(used.begin() + first, used.end(),
                       [&](const Pointer& other) { return other.allocation.start + other.allocation.bytes == value; });
  };
  for (const std::uint64_t value : values) {
    const bool is_live = std::find_if(used.begin() + first, used.end(),
                                      [&](const Pointer& each) { return each.address == value; }) != used.end();
    const auto freed = is_live || value < kLowestAddress ? std::nullopt : freed_around(thread.writer(), call, value);
    // A kernel may be given a reserved range of which only parts are mapped.
    if (freed && freed->kind != Kind::virtual_mapping && !is_an_end(value)) {
      error = error_about(FindingType::dangling_argument, *freed, {value});
    }
  }
  for (auto pointer = used.begin() + first; pointer != used.end(); ++pointer) {
    pointer->may_be_unused = is_an_end(pointer->address);
  }
  if (error) complain(thread, call, *error);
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
