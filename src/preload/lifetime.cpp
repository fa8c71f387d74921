#include "preload/lifetime.hpp"

#include <fmt/format.h>

#include <cstring>
#include <span>

#include "preload/devices.hpp"
#include "preload/faults.hpp"
#include "preload/reporting.hpp"
#include "preload/thread.hpp"

namespace zeleak::preload {
namespace {

using ledger::Object;
using ledger::Objects;
using ledger::Sighting;
using ledger::State;

// Every descriptor starts with a 32-bit type and a pointer to the next. These are offsets into particular ones.
constexpr std::size_t kNextAt = 8;
constexpr std::size_t kKernelNameAt = 24;
constexpr std::size_t kPhysicalSizeAt = 24;
constexpr std::uint32_t kMappedSystemMemoryType = 0x20037;
constexpr std::size_t kMappedSizeAt = 24;

template <class T>
T field(const char* descriptor, std::size_t offset) {
  T value;
  std::memcpy(&value, descriptor + offset, sizeof value);
  return value;
}

// Sets the size, or returns the name.
[[gnu::noinline]] const char* read_descriptor(const Call& call, Object& object) {
  const char* descriptor = call.pointer<const char>(call.row.descriptor);
  if (descriptor == nullptr) return nullptr;
  if (call.row.descriptor_meaning == Meaning::kernel_desc) return field<const char*>(descriptor, kKernelNameAt);
  if (call.row.descriptor_meaning == Meaning::physical_desc) {
    object.bytes = field<std::uint64_t>(descriptor, kPhysicalSizeAt);
  } else {
    for (const char* next = descriptor; next != nullptr; next = field<const char*>(next, kNextAt)) {
      if (field<std::uint32_t>(next, 0) == kMappedSystemMemoryType) {
        object.bytes = field<std::uint64_t>(next, kMappedSizeAt);
      }
    }
  }
  return nullptr;
}

// Says whether it is a new object.
bool put_on_record(Thread& thread, const Object& object, Objects::Twin twin) {
  Recorder& recorder = thread.recorder();
  Ranges* ranges = recorder.ranges_of(object.kind);
  // An import that lies inside an earlier one creates nothing.
  if (object.kind == Kind::imported_host_pointer && ranges->around(object.value, object.bytes)) return false;
  if (!thread.insert(object, twin)) return false;
  if (ranges != nullptr) ranges->added(object.value, object.bytes);
  return true;
}

// The end of a capture yields a graph that the program may own already, and know by its other value.
bool put_capture_on_record(Thread& thread, std::uint64_t list, const Object& graph) {
  Captures& captures = thread.recorder().captures;
  if (captures.learn(list, graph.value)) return false;
  const bool is_new = put_on_record(thread, graph, Objects::Twin::is_the_same_object);
  captures.learn(list, graph.value);
  return is_new;
}

void begin_acquire(Call& call) {
  const Function& row = call.row;
  // A failed call may or may not write a log, and a new log may have the old one's address. Only a slot that is known
  // to be null tells.
  if (row.log != kNoWord && call.words[row.log] != 0) {
    call.callers_log = call.pointer<std::uint64_t>(row.log);
    call.words[row.log] = reinterpret_cast<std::uintptr_t>(&call.log);
  }
  if (row.may_return_live && call.words[row.subject] != 0) {
    call.previous_out = *call.pointer<std::uint64_t>(row.subject);
  }
}

// The values of the objects, other than a log, that the call has yielded.
std::span<const std::uint64_t> acquired_values(const Call& call) {
  const Function& row = call.row;
  if (row.subject == kNoWord || call.words[row.subject] == 0) return {};
  const std::uint64_t* values =
      row.subject_is_out ? call.pointer<std::uint64_t>(row.subject) : &call.words[row.subject];
  if (call.succeeded()) return {values, row.count == kNoWord ? 1 : call.results_in_array()};
  // Newer drivers hand over the graph of a capture that ends with unjoined forks.
  const bool yields =
      row.may_return_live && call.result() == Result::graph_unjoined_forks && *values != call.previous_out;
  return {values, yields ? 1U : 0U};
}

void end_acquire(Thread& thread, const Call& call) {
  const Function& row = call.row;
  const std::size_t index = index_of(id_of(row));
  const auto values = acquired_values(call);
  bool counts = call.succeeded();
  if (!values.empty() || call.log != 0) {
    Object object{.bytes = row.size == kNoWord ? 0 : call.words[row.size],
                  .parent = call.parent.link,
                  .stack = thread.stack_of(call.origin()),
                  .mark = latest_mark.load(std::memory_order_relaxed),
                  .function = id_of(row),
                  .kind = row.kind,
                  .device = row.device == kNoWord ? call.parent.device : device_number(call.words[row.device])};
    // A tool between two of our routes may pass on a slot of its own. The inner route has then recorded the object.
    const auto twin = row.may_return_live || call.nested_acquire ? Objects::Twin::is_the_same_object
                                                                 : Objects::Twin::is_another_object;
    const auto put_all_on_record = [&](ledger::Ref name) {
      object.name = name;
      for (const std::uint64_t value : values) {
        if (value == 0) continue;
        object.value = value;
        const bool is_new = row.yields_capture() ? put_capture_on_record(thread, call.words[0], object)
                                                 : put_on_record(thread, object, twin);
        if (!is_new && call.nested_acquire) counts = false;
      }
    };
    if (const char* name = row.descriptor != kNoWord ? read_descriptor(call, object) : nullptr) {
      thread.recorder().names.with_name(name, put_all_on_record);
    } else {
      put_all_on_record(0);
    }
    if (call.log != 0) {
      object.value = call.log;
      object.kind = Kind::module_build_log;
      if (put_on_record(thread, object, twin)) ++thread.counters().logs[index];
    }
  }
  if (row.yields_capture() && (call.succeeded() || !values.empty())) thread.recorder().captures.end(call.words[0]);
  if (counts) ++thread.counters().calls[index];

  const bool out_of_memory =
      call.result() == Result::out_of_device_memory || call.result() == Result::out_of_host_memory;
  if (out_of_memory && !thread.recorder().ran_out_of_memory.exchange(true)) log_largest_sites(thread.tracer(), row);
}

Retired retired_from(Recorder& recorder, const Sighting& sighting) {
  const Object& object = sighting.object;
  if (Ranges* ranges = recorder.ranges_of(object.kind)) ranges->removed(object.value);
  return {sighting.link, object.kind, object.value, object.bytes, object.stack};
}

// Unmapping takes a range, and freeing a reservation ends the mappings in it.
[[gnu::noinline]] void retire_mappings(Thread& thread, Call& call, ledger::Ref stack) {
  Recorder& recorder = thread.recorder();
  const auto starts =
      recorder.ranges_of(Kind::virtual_mapping)->within(call.words[call.row.subject], call.words[call.row.size]);
  call.retired_mappings.reserve(starts.size());
  for (const std::uint64_t start : starts) {
    const Sighting sighting = recorder.objects.retire(Kind::virtual_mapping, start, {}, stack);
    if (sighting.state == State::live) call.retired_mappings.push_back(retired_from(recorder, sighting));
  }
}

// The value is not that of a live object. It may still name one, and otherwise the release is an error.
[[gnu::noinline]] Sighting retire_by_other_name(Thread& thread, Call& call, const Sighting& exact, ledger::Ref stack) {
  Recorder& recorder = thread.recorder();
  const Kind family = family_of(call.row.kind);
  const std::uint64_t value = call.words[call.row.subject];
  Ranges* ranges = recorder.ranges_of(family);
  if (const auto other = ranges != nullptr ? ranges->around(value, 1) : recorder.aliases.original_of(family, value)) {
    return recorder.objects.retire(family, *other, {}, stack);
  }
  if (exact.state == State::dead && recorder.late_releases.contains(exact.link)) {
    call.released_late = exact.link;
  } else if (exact.state == State::dead) {
    record_fault(thread, call, FindingType::double_destroy, exact.object.kind, exact.object.stack,
                 exact.destroyed_stack);
  } else if (exact.state == State::free && !thread.tracer().is_forked()) {  // a child may release what it inherited
    record_fault(thread, call, FindingType::unknown_handle, call.row.kind, 0);
  }
  return {};
}

void begin_release(Thread& thread, Call& call) {
  const Function& row = call.row;
  const std::uint64_t value = call.words[row.subject];
  if (value == 0 || call.fails) return;
  Recorder& recorder = thread.recorder();
  const ledger::Ref stack = thread.stack_of(call.origin());
  if (row.size != kNoWord) retire_mappings(thread, call, stack);
  if (row.kind == Kind::virtual_mapping) return;

  Sighting sighting = recorder.objects.retire(family_of(row.kind), value, call.parent.link, stack);
  if (sighting.state != State::live) sighting = retire_by_other_name(thread, call, sighting, stack);
  if (sighting.state != State::live) return;
  call.retired = retired_from(recorder, sighting);

  const Object& object = sighting.object;
  if (object.value != value && object.kind == Kind::memory) {
    record_fault(thread, call, FindingType::interior_free, object.kind, object.stack);
  }
  if (object.kind != row.kind) record_fault(thread, call, FindingType::wrong_release, object.kind, object.stack);
  if (call.parent.link && object.parent && call.parent.link != object.parent) {
    record_fault(thread, call, FindingType::wrong_context, object.kind, object.stack);
  }
  check_parent(thread, call, object);
}

void settle(Thread& thread, const Retired& retired, bool released) {
  Recorder& recorder = thread.recorder();
  recorder.objects.settle(retired.link, released);
  if (released) {
    ++thread.counters().destroyed[index_of(retired.kind)];
  } else if (Ranges* ranges = recorder.ranges_of(retired.kind)) {
    ranges->added(retired.value, retired.bytes);
  }
}

void end_release(Thread& thread, Call& call) {
  // The program did release the object; the loader had shut down, and the driver has gone with all that it held.
  const bool late = came_after_shutdown(call);
  if (call.succeeded()) ++thread.counters().calls[index_of(id_of(call.row))];
  if (call.retired.link) settle(thread, call.retired, call.succeeded() || late);
  for (const Retired& mapping : call.retired_mappings) settle(thread, mapping, call.succeeded() || late);
  if (late && call.retired.link) {
    thread.recorder().late_releases.add(call.retired.link, record_fault(thread, call, FindingType::late_destroy,
                                                                        call.retired.kind, call.retired.created_stack));
  }
  if (call.released_late && call.succeeded()) thread.recorder().late_releases.withdraw(call.released_late);
}

[[gnu::noinline]] void log_call(const Log& log, const Call& call) {
  std::string handles;
  if (call.row.role == Role::release) {
    handles = fmt::format(" {:#x}", call.words[call.row.subject]);
  } else {
    for (const std::uint64_t value : acquired_values(call)) handles += fmt::format(" {:#x}", value);
    if (call.log != 0) handles += fmt::format(" log {:#x}", call.log);
  }
  const std::string result =
      call.succeeded() ? "ZE_RESULT_SUCCESS" : fmt::format("{:#x}", std::uint32_t(call.returned));
  log.write(Log::Level::trace, fmt::format("{}{} -> {}", call.row.name, handles, result));
}

}  // namespace

void begin_lifetime_call(Thread& thread, Call& call) {
  const Function& row = call.row;
  if (row.count != kNoWord && call.words[row.count] != 0) call.room = *call.pointer<const std::uint32_t>(row.count);
  if (row.role == Role::acquire) begin_acquire(call);
  if (row.parent != kNoWord) call.parent = check_use(thread, call, row.parent_kind, call.words[row.parent]);
  if (row.used_handles != 0 && (row.role < Role::use || thread.tracer().options().check_uses)) {
    check_uses(thread, call);
  }
  if (row.role == Role::release) begin_release(thread, call);
}

void end_lifetime_call(Thread& thread, Call& call) {
  const Role role = call.row.role;
  if (role == Role::acquire) end_acquire(thread, call);
  if (role == Role::release) end_release(thread, call);
  if (!call.faults.empty()) reconsider_faults(thread, call);
  const Log& log = thread.tracer().log();
  if (log.wants(Log::Level::trace) && (role == Role::acquire || role == Role::release)) log_call(log, call);
}

}  // namespace zeleak::preload
