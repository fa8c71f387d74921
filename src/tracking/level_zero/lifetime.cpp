#include "tracking/level_zero/lifetime.hpp"

#include <cstring>
#include <span>

#include "tracking/checks/level_zero_commands.hpp"
#include "tracking/checks/pointers.hpp"
#include "tracking/core/errors.hpp"

namespace zeleak::tracking {
namespace {

using ledger::Found;
using ledger::Object;
using ledger::Objects;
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
bool put_on_record(ThreadState& thread, const Object& object, Objects::SameValue same_value) {
  LedgerWriter& writer = thread.writer();
  Ranges* ranges = writer.ranges_of(object.kind);
  if (has(object.kind, trait::absorbs_inner_ranges) && ranges->around(object.value, object.bytes)) return false;
  const ledger::Link link = thread.insert(object, same_value);
  if (!link) return false;
  if (ranges != nullptr) ranges->added(object.value, object.bytes);
  if (is_tallied(object.kind)) {
    using enum ledger::MemoryRole;
    thread.tally(link, object, !object.by_runtime ? program : thread.sycl().is_allocating() ? slab : runtime);
  }
  return true;
}

// The object that a create was asked for, but for its value.
Object object_asked_for(ThreadState& thread, const Call& call) {
  Object object = thread.new_object(call.row, call.words, call.parent);
  if (call.row.size != kNoWord) object.bytes = call.words[call.row.size];
  return object;
}

[[gnu::noinline]] void note_failed_allocation(ThreadState& thread, const Call& call) {
  if (call.fails || call.nested_acquire) return;
  Object object = object_asked_for(thread, call);
  if (call.row.descriptor != kNoWord) read_descriptor(call, object);
  thread.count_failed_allocation(
      {.stack = object.stack, .function = object.function, .kind = object.kind, .device = object.device}, object.bytes);
}

// The end of a capture yields a graph that the program may own already, and know by its other value.
bool put_capture_on_record(ThreadState& thread, std::uint64_t list, const Object& graph) {
  Captures& captures = thread.writer().captures;
  if (captures.learn(list, graph.value)) return false;
  const bool is_new = put_on_record(thread, graph, Objects::SameValue::is_the_same_object);
  captures.learn(list, graph.value);
  return is_new;
}

// Unmapping takes a range, and freeing a reservation ends the mappings in it.
[[gnu::noinline]] void retire_mappings(ThreadState& thread, Call& call, ledger::Ref stack) {
  LedgerWriter& writer = thread.writer();
  const auto starts =
      writer.ranges_of(Kind::virtual_mapping)->within(call.words[call.row.subject], call.words[call.row.size]);
  call.retired_mappings.reserve(starts.size());
  for (const std::uint64_t start : starts) {
    const Found found = writer.objects.retire(Kind::virtual_mapping, start, {}, stack);
    if (found.state != State::live) continue;
    call.retired_mappings.push_back(thread.retired_from(found));
    check_release(thread, call, found.object);
  }
}

// The value is not that of a live object. It may still name one, and otherwise the release is an error.
[[gnu::noinline]] Found retire_by_other_name(ThreadState& thread, Call& call, const Found& exact, ledger::Ref stack) {
  LedgerWriter& writer = thread.writer();
  const Kind family = family_of(call.row.kind);
  const std::uint64_t value = call.words[call.row.subject];
  Ranges* ranges = writer.ranges_of(family);
  if (const auto other = ranges != nullptr ? ranges->around(value, 1) : writer.aliases.original_of(family, value)) {
    return writer.objects.retire(family, *other, {}, stack);
  }
  if (exact.state == State::dead && writer.late_releases.contains(exact.link)) {
    call.released_late = exact.link;
  } else if (exact.state == State::dead) {
    record_error(thread, call, FindingType::double_destroy, exact.object.kind, exact.object.stack,
                 exact.destroyed_stack());
  } else if (exact.state == State::free && !writer.policy.is_forked) {  // a child may release what it inherited
    record_error(thread, call, FindingType::unknown_handle, call.row.kind, 0);
  }
  return {};
}

void settle(ThreadState& thread, const Retired& retired, bool released) {
  if (released && has(retired.kind, trait::is_range)) note_freed(thread, retired.link);
  thread.settle(retired, released);
}

}  // namespace

void begin_acquire(Call& call) {
  const Function& row = call.row;
  // A failed call may or may not write a log, and a new log may have the old one's address. Only a slot that is known
  // to be null tells.
  if (row.log != kNoWord && call.words[row.log] != 0) {
    call.callers_log = call.pointer<std::uint64_t>(row.log);
    call.words[row.log] = reinterpret_cast<std::uintptr_t>(&call.log);
  }
  if (row.has(feature::may_return_live) && call.words[row.subject] != 0) {
    call.previous_out = *call.pointer<std::uint64_t>(row.subject);
  }
}

std::span<const std::uint64_t> acquired_values(const Call& call) {
  const Function& row = call.row;
  if (row.subject == kNoWord || call.words[row.subject] == 0) return {};
  const std::uint64_t* values =
      row.subject_is_out ? call.pointer<std::uint64_t>(row.subject) : &call.words[row.subject];
  if (call.succeeded()) return {values, row.count == kNoWord ? 1 : call.results_in_array()};
  // Newer drivers hand over the graph of a capture that ends with unjoined forks.
  const bool yields = row.has(feature::may_return_live) && call.result() == Result::graph_unjoined_forks &&
                      *values != call.previous_out;
  return {values, yields ? 1U : 0U};
}

void end_acquire(ThreadState& thread, const Call& call) {
  const Function& row = call.row;
  const auto values = acquired_values(call);
  bool counts = call.succeeded();
  if (!values.empty() || call.log != 0) {
    Object object = object_asked_for(thread, call);
    if (row.kind == Kind::virtual_mapping) {
      all_used_handles(row, call.words, [&](Kind kind, std::uint64_t physical) {
        object.set(ledger::Relation::physical_memory, thread.objects().find(kind, physical).link);
        return true;
      });
    }
    // A tool between two of our routes may pass on a slot of its own. The inner route has then recorded the object.
    const auto same_value = row.has(feature::may_return_live) || call.nested_acquire
                                ? Objects::SameValue::is_the_same_object
                                : Objects::SameValue::is_another_object;
    const auto put_all_on_record = [&](ledger::Ref name) {
      object.name = name;
      for (const std::uint64_t value : values) {
        if (value == 0) continue;
        object.value = value;
        const bool is_new = row.yields_capture() ? put_capture_on_record(thread, call.words[0], object)
                                                 : put_on_record(thread, object, same_value);
        if (!is_new && call.nested_acquire) counts = false;
      }
    };
    if (const char* name = row.descriptor != kNoWord ? read_descriptor(call, object) : nullptr) {
      thread.writer().names.with_name(name, object.name, put_all_on_record);
    } else {
      put_all_on_record(object.name);
    }
    if (call.log != 0) {
      object.value = call.log;
      object.kind = row.log_kind;
      if (put_on_record(thread, object, same_value)) ++thread.counters().logs[index_of(id_of(row))];
    }
  }
  if (row.yields_capture() && (call.succeeded() || !values.empty())) thread.writer().captures.end(call.words[0]);
  if (counts) thread.count_call(row);
  if (is_lack_of_memory(call.result())) note_failed_allocation(thread, call);
}

void begin_release(ThreadState& thread, Call& call) {
  const Function& row = call.row;
  const std::uint64_t value = call.words[row.subject];
  if (value == 0 || call.fails) return;
  LedgerWriter& writer = thread.writer();
  const ledger::Ref stack = thread.stack_of(call.words);
  if (row.size != kNoWord) retire_mappings(thread, call, stack);
  if (has(row.kind, trait::released_by_range)) return;

  Found found = writer.objects.retire(family_of(row.kind), value, call.parent.link, stack);
  if (found.state != State::live) found = retire_by_other_name(thread, call, found, stack);
  if (found.state != State::live) return;
  call.retired = thread.retired_from(found);

  const Object& object = found.object;
  if (object.value != value && has(object.kind, trait::needs_exact_start)) {
    record_error(thread, call, FindingType::interior_free, object.kind, object.stack);
  }
  if (object.kind != row.kind) record_error(thread, call, FindingType::wrong_release, object.kind, object.stack);
  if (call.parent.link && object.parent && call.parent.link != object.parent) {
    record_error(thread, call, FindingType::wrong_context, object.kind, object.stack);
  }
  check_parent(thread, call, object);
  check_release(thread, call, object);
}

void end_release(ThreadState& thread, Call& call) {
  // The program did release the object; the loader had shut down, and the driver has gone with all that it held.
  const bool late = came_after_shutdown(thread.writer(), call);
  if (call.succeeded()) thread.count_call(call.row);
  if (call.retired.link) settle(thread, call.retired, call.succeeded() || late);
  for (const Retired& mapping : call.retired_mappings) settle(thread, mapping, call.succeeded() || late);
  if (late && call.retired.link) {
    thread.writer().late_releases.add(call.retired.link, record_error(thread, call, FindingType::late_destroy,
                                                                      call.retired.kind, call.retired.created_stack));
  }
  if (call.released_late && call.succeeded()) thread.writer().late_releases.withdraw(call.released_late);
}

}  // namespace zeleak::tracking
