#include "tracking/sycl/objects.hpp"

#include <cstring>

#include "api/commands.hpp"
#include "tracking/checks/pointers.hpp"
#include "tracking/checks/sycl_commands.hpp"

namespace zeleak::tracking {
// Most calls of the runtime make and release nothing, so the functions for those that do are kept out of line.
namespace {

using ledger::Link;
using ledger::Object;
using ledger::Record;
using ledger::Relation;
using OpenCall = SyclThread::OpenCall;

template <class T = std::uint64_t>
T argument(const SyclCall& call, Word word) {
  return call.at<T>(arch::position_of(word));
}

// The handle that an argument points to, or 0.
std::uint64_t behind(const SyclCall& call, Word word) {
  const auto* slot = word == kNoWord ? nullptr : argument<const std::uint64_t*>(call, word);
  return slot == nullptr ? 0 : *slot;
}

// Each descriptor that is read has a type, a pointer to the next, and then the field in question.
template <class T>
T first_field(const SyclCall& call) {
  constexpr std::size_t kOffset = 16;
  const char* descriptor = argument<const char*>(call, call.row->descriptor);
  return descriptor == nullptr ? T{} : read_at<T>(descriptor + kOffset);
}

// No link if it is not on record.
LiveHandle parent_of(ThreadState& thread, const SyclCall& call) {
  if (call.row->parent == kNoWord) return {};
  const Kind family = family_of(call.row->parent_kind);
  const std::uint64_t value = argument(call, call.row->parent);
  if (const LiveHandle* known = thread.cached(family, value)) return *known;
  const ledger::Found found = thread.objects().find(family, value);
  return found.state == ledger::State::live ? thread.remember(family, value, found) : LiveHandle{};
}

// What is made on a queue belongs to the queue's context, and may outlive the queue.
Link home_in(const LiveHandle& parent, const Function& row) {
  return row.parent_kind == Kind::sycl_queue ? parent.parent : parent.link;
}

bool is_on_level_zero(ThreadState& thread, const SyclCall& call, const OpenCall& open, const LiveHandle& parent) {
  LedgerWriter& writer = thread.writer();
  // A forked child has no record of what it inherited.
  if (call.row->parent != kNoWord) {
    return parent.link || (writer.policy.is_forked && writer.inherited.has_sycl_context);
  }
  if (open.reached_level_zero || call.row->native == kNoWord) return open.reached_level_zero;
  const std::uint64_t native = argument(call, call.row->native);
  return native == writer.lent_context.load(std::memory_order_relaxed) ||
         writer.objects.find(Kind::context, native).state == ledger::State::live;
}

// SYCL's handle of a device says nothing, but the Level Zero objects that are made for it do.
std::uint8_t device_of(ThreadState& thread, const SyclCall& call, const LiveHandle& parent) {
  if (call.row->device == kNoWord) return parent.device;
  Devices& devices = thread.writer().inherited.devices;
  const std::uint64_t handle = argument(call, call.row->device);
  for (const Made& part : thread.sycl().made()) {
    if (part.device != ledger::kNoDevice) devices.add_numbered(handle, part.device);
  }
  return devices.number_of(handle);
}

// Says of the Level Zero objects that the call has made whom they were made for.
void hand_over(ThreadState& thread, Link owner, std::optional<Kind> only = {}) {
  for (const Made& part : thread.sycl().made()) {
    if (only && part.kind != *only) continue;
    thread.objects().amend(family_of(part.kind), part.value, part.link,
                           [&](Record& made) { made.object.set(Relation::made_for, owner); });
  }
}

// No link if the value is that of a live object, which then gains a reference.
Link put_on_record(ThreadState& thread, const Object& object) {
  using enum ledger::Objects::SameValue;
  const Link link =
      thread.insert(object, has(object.kind, trait::counts_references) ? is_the_same_object : is_another_object);
  if (!link) thread.objects().retain(family_of(object.kind), object.value);
  if (Ranges* ranges = thread.writer().ranges_of(object.kind)) ranges->added(object.value, object.bytes);
  if (link && is_tallied(object.kind)) thread.tally(link, object, ledger::MemoryRole::program);
  if (link && has(object.kind, trait::has_bytes) && !is_tallied(object.kind) && thread.watch() != 0) {
    thread.writer().peaks.watch_untallied(link.record, thread.watch(),
                                          {.stack = object.stack, .function = object.function, .kind = object.kind},
                                          object.bytes);
  }
  return link;
}

Object object_from(ThreadState& thread, const SyclCall& call, const LiveHandle& parent, Kind kind,
                   std::uint64_t value) {
  const ledger::Ref stack = thread.stack_of(call.words);
  return {.value = value,
          .parent = home_in(parent, *call.row),
          .stack = stack,
          .name = thread.label().for_object(stack),
          .mark = thread.latest_mark() & ledger::kMarkMask,
          .function = id_of(*call.row),
          .kind = kind,
          .device = device_of(thread, call, parent)};
}

[[gnu::noinline]] void record_subject(ThreadState& thread, const SyclCall& call, const LiveHandle& parent,
                                      std::uint64_t value) {
  constexpr std::uint32_t kOutOfOrder = 1;
  const Function& row = *call.row;
  SyclThread& sycl = thread.sycl();
  Object object = object_from(thread, call, parent, row.kind, value);
  if (id_of(row) == FunctionId::urEnqueueUSMHostAllocExp) object.device = ledger::kNoDevice;
  if (row.size != kNoWord) object.bytes = argument(call, row.size);
  // The rows are as far apart as the last argument receives.
  if (row.height != kNoWord) {
    object.bytes = behind(call, row.arguments[row.arity - 1].word) * argument(call, row.height);
  }
  object.with_scratch = row.kind == Kind::sycl_buffer && sycl.has_scratch;
  // A wrapped queue may be in order.
  object.in_order =
      row.descriptor_meaning != Meaning::queue_desc || (first_field<std::uint32_t>(call) & kOutOfOrder) == 0;
  const bool takes_over = row.descriptor_meaning == Meaning::native_desc && first_field<std::uint8_t>(call) != 0;
  if (takes_over && has(row.kind, trait::has_bytes)) {
    object.bytes = thread.objects().find(Kind::memory, argument(call, row.native)).object.bytes;
  }

  Link link;
  if (row.descriptor_meaning == Meaning::kernel_name) {
    thread.writer().names.with_name(argument<const char*>(call, row.descriptor), object.name, [&](ledger::Ref name) {
      object.name = name;
      link = put_on_record(thread, object);
    });
  } else {
    link = put_on_record(thread, object);
  }
  if (!link) return;

  hand_over(thread, link);
  if (takes_over) {
    thread.objects().amend(argument(call, row.native), [&](Object& native) {
      if (layer_of(native.kind) != Layer::level_zero) return;
      native.by_runtime = true;
      native.set(Relation::made_for, link);
    });
  }
  if (row.kind == Kind::sycl_queue && thread.writer().policy.check_uses) {
    thread.writer().checks.sycl_in_flight.open(name_for(row.kind, value), object.in_order);
  }
  if (row.kind == Kind::sycl_kernel && thread.writer().policy.check_uses) {
    const bool is_named = row.descriptor_meaning == Meaning::kernel_name;
    thread.writer().checks.memory_kernels.note_created(value,
                                                       is_named ? argument<const char*>(call, row.descriptor) : "");
  }
  if (row.kind == Kind::sycl_context) thread.writer().inherited.has_sycl_context = true;
  if (family_of(row.kind) == Kind::sycl_buffer && !object.with_scratch) sycl.new_buffer = link;
}

// The runtime keeps some events that the program has dropped. This leaves the reader what it needs to tell which.
[[gnu::noinline]] void record_command(ThreadState& thread, const SyclCall& call, const OpenCall& open,
                                      const LiveHandle& queue) {
  SyclThread& sycl = thread.sycl();
  ledger::Objects& objects = thread.objects();
  Link event;
  ledger::Ref stack = 0;
  const std::uint64_t value = behind(call, call.row->event);
  // An event that was made to be signalled again and again comes in by the same slot, and gains no reference.
  const auto is_reused = [&] {
    const ledger::Found found = objects.find(Kind::sycl_event, value);
    return found.state == ledger::State::live && found.object.function == FunctionId::urEventCreateExp;
  };
  if (value != 0 && (value != open.given_event || !is_reused())) {
    Object object = object_from(thread, call, queue, Kind::sycl_event, value);
    stack = object.stack;
    object.set(Relation::queue, queue.link);
    object.with_scratch = sycl.has_scratch;
    event = put_on_record(thread, object);
    if (event) hand_over(thread, event, Kind::event);
    for (const std::uint64_t awaited : event ? call.awaited_events() : std::span<const std::uint64_t>()) {
      objects.amend(Kind::sycl_event, awaited, {}, [&](Record& earlier) {
        if (earlier.object.stack != object.stack) earlier.object.set(Relation::dependent, event);
      });
    }
  }
  if (thread.writer().policy.check_uses && queue.link) end_sycl_command(thread, call, value, stack);
  if (event || sycl.has_scratch || sycl.new_buffer) {
    objects.amend(Kind::sycl_queue, argument(call, call.row->parent), queue.link, [&](Record& record) {
      Object& object = record.object;
      if (event && (object.in_order || call.row->has(feature::is_barrier))) object.set(Relation::latest_event, event);
      if (sycl.has_scratch) object.with_scratch = true;
      const Link first_buffer = object.get(Relation::first_buffer);
      if (sycl.new_buffer && (!first_buffer || objects.is_gone(first_buffer))) {
        object.set(Relation::first_buffer, sycl.new_buffer);
      }
    });
  }
}

void record_outcome(ThreadState& thread, const SyclCall& call, const OpenCall& open) {
  const Function& row = *call.row;
  const bool makes = row.role == Role::acquire || row.event != kNoWord;
  if (!makes && command_of(row).action != Action::none && thread.writer().policy.check_uses) {
    end_sycl_command(thread, call, 0, 0);
  }
  if (!makes && (row.role != Role::use || thread.sycl().made().empty())) return;
  const LiveHandle parent = parent_of(thread, call);
  if (!makes) return hand_over(thread, parent.link);
  if (is_on_level_zero(thread, call, open, parent)) {
    const std::uint64_t value = row.role == Role::acquire ? behind(call, row.subject) : 0;
    if (value != 0) record_subject(thread, call, parent, value);
    if (row.event != kNoWord) record_command(thread, call, open, parent);
  } else if (row.kind == Kind::sycl_queue) {
    thread.objects().forget(row.kind, behind(call, row.subject));  // it may have the address of one that was ours
  }
  if (row.event != kNoWord) thread.sycl().new_buffer = {};
}

// Before the runtime sees the release, because from then on another thread may be handed the same value.
[[gnu::noinline]] Retired retire(ThreadState& thread, const SyclCall& call) {
  const Function& row = *call.row;
  std::uint64_t value = argument(call, row.subject);
  const Link home = home_in(parent_of(thread, call), row);
  const bool checks_uses = thread.writer().policy.check_uses;
  const bool explains_errors = row.kind == Kind::sycl_usm || (row.kind == Kind::sycl_queue && checks_uses);
  const ledger::Ref stack = explains_errors ? thread.stack_of(call.words) : 0;
  ledger::Found found = thread.objects().retire(family_of(row.kind), value, home, stack);
  if (found.state != ledger::State::live && row.kind == Kind::sycl_usm && home && value != 0) {
    value = check_stray_free(thread, call, value, found).value_or(0);
    if (value != 0) found = thread.objects().retire(row.kind, value, home, stack);
  }
  if (found.state != ledger::State::live) return {};
  if (checks_uses) check_sycl_release(thread, call, found.object);
  if (has(row.kind, trait::has_bytes) && !is_tallied(row.kind)) thread.writer().peaks.unwatch(found.link.record);
  return thread.retired_from(found);
}

// Level Zero's failures inside the call become one of the call itself, or are made good by it.
[[gnu::noinline]] void settle_failed_allocations(ThreadState& thread, const SyclCall& call, const OpenCall& open,
                                                 SyclResult result) {
  LedgerWriter& writer = thread.writer();
  FailedAllocations::Pending& pending = thread.failed_allocations();
  if (result == SyclResult::success) return writer.failed_allocations.make_good(pending, open.first_failed_allocation);
  if (call.row == nullptr || call.row->role != Role::acquire) return;
  const Function& row = *call.row;
  const LiveHandle parent = parent_of(thread, call);
  ledger::MemorySite site{.function = id_of(row), .kind = row.kind, .device = device_of(thread, call, parent)};
  if (pending.size() > open.first_failed_allocation) {
    if (row.size == kNoWord) return;  // as for a submit, and then Level Zero's says more
    site.device = pending.back().entry->site.device;
    writer.failed_allocations.withdraw(pending, open.first_failed_allocation);
  } else {
    // A driver may hand memory out, and fail only to make it resident.
    const bool lacks_memory = result == SyclResult::out_of_device_memory || result == SyclResult::out_of_host_memory;
    if (!lacks_memory || !parent.link || row.size == kNoWord || writer.has_injected()) return;
  }
  site.stack = thread.stack_of(call.words);
  thread.count_failed_allocation(site, argument(call, row.size));
}

// A host task waits for its events on a thread of the runtime's. Only a wait for another thread's event can be that, so
// the common wait takes no stack.
[[gnu::noinline]] void note_waits(ThreadState& thread, const SyclCall& call) {
  const auto events = call.awaited_events();
  const auto amend_others = [&](auto change) {
    for (const std::uint64_t event : events) {
      thread.objects().amend(Kind::sycl_event, event, {}, [&](Record& awaited) {
        if (awaited.thread != thread.number()) change(awaited.object);
      });
    }
  };
  bool has_others = false;
  amend_others([&](const Object& /*event*/) { has_others = true; });
  if (!has_others || !thread.is_runtime_alone(call.words)) return;
  amend_others([](Object& event) { event.awaited_by_runtime = true; });
  const auto widest = ledger::shared(thread.writer().region.header().widest_runtime_wait);
  for (std::uint32_t known = widest.load(); known < events.size();) {
    if (widest.compare_exchange_weak(known, static_cast<std::uint32_t>(events.size()))) break;
  }
}

const std::uint64_t* place_of(const SyclCall& call) { return reinterpret_cast<const std::uint64_t*>(call.arguments); }

}  // namespace

void begin_sycl_call(ThreadState& thread, const SyclCall& call) noexcept try {
  OpenCall& open = thread.sycl().open(place_of(call), call.row != nullptr && call.row->role == Role::hand_on);
  open.first_failed_allocation = thread.failed_allocations().size();
  thread.origin().asker = channel::Asker::adapter;
  if (call.row == nullptr) return;
  const Function& row = *call.row;
  open.allocates = row.role == Role::acquire && row.kind == Kind::sycl_usm;
  if (row.role == Role::retain) thread.objects().retain(family_of(row.kind), argument(call, row.subject));
  if (row.role == Role::release) open.retired = retire(thread, call);
  if (row.role == Role::use) note_waits(thread, call);
  if (thread.writer().policy.check_uses && command_of(row).action != Action::none) {
    begin_sycl_command(thread, call, parent_of(thread, call));
  }
  if (row.has(feature::is_barrier)) open.given_event = behind(call, row.event);
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

void end_sycl_call(ThreadState& thread, const SyclCall& call, SyclResult result) noexcept {
  const bool succeeded = result == SyclResult::success;
  const OpenCall* open = thread.sycl().innermost_at(place_of(call));
  if (open == nullptr) return;
  try {
    // What is freed in a queue's order may still be used by commands that the scheduler has yet to pass on.
    if (open->retired.link && succeeded && id_of(*call.row) == FunctionId::urUSMFree) {
      note_freed(thread, open->retired.link);
    }
    // A reference is given up even if the adapter then fails to clean up. What that leaves is the runtime's leak.
    if (open->retired.link) {
      thread.settle(open->retired, succeeded || has(open->retired.kind, trait::counts_references));
    }
    if (!succeeded || thread.failed_allocations().size() > open->first_failed_allocation) {
      settle_failed_allocations(thread, call, *open, result);
    }
    if (succeeded && call.row != nullptr) record_outcome(thread, call, *open);
    if (call.row != nullptr && call.row->has(feature::launches)) thread.sycl().has_scratch = false;
  } catch (const std::exception& error) {
    thread.writer().journal.note_gap(error);
  }
  if (thread.simulator_checks()) thread.origin() = {};
  thread.sycl().close();
}

// A buffer starts with a std::shared_ptr of libstdc++, whose layout is fixed: its second word points to a block with a
// vtable and then the count.
int owners_of_buffer(const void* buffer) noexcept {
  char* block = static_cast<char* const*>(buffer)[1];
  return block == nullptr
             ? 0
             : ledger::shared(*reinterpret_cast<int*>(block + sizeof(void*))).load(std::memory_order_relaxed);
}

void note_kept_buffer(ThreadState& thread) noexcept {
  ledger::shared(thread.writer().region.header().buffer_kept_at).store(thread.latest_mark(), std::memory_order_relaxed);
}

void announce_scratch(ThreadState& thread, std::uint64_t memory) noexcept try {
  thread.sycl().has_scratch = true;
  thread.objects().amend(Kind::sycl_usm, memory, {}, [](Record& scratch) { scratch.object.with_scratch = true; });
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

}  // namespace zeleak::tracking
