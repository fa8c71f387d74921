#include "tracking/checks/level_zero_commands.hpp"

#include <algorithm>
#include <cstring>

#include "tracking/checks/hidden_order.hpp"
#include "tracking/checks/pointers.hpp"

namespace zeleak::tracking {
namespace {

using List = CommandLists::List;

std::uint32_t number_at(const Call& call, std::size_t descriptor, std::size_t offset) {
  std::uint32_t value = 0;
  if (const char* start = call.pointer<const char>(call.row.arguments[descriptor].word)) {
    std::memcpy(&value, start + offset, sizeof value);
  }
  return value;
}

// The list, queue, event, fence or kernel that the call is about.
Name subject_of(const Call& call) { return name_for(call.row.arguments[0].kind, call.words[0]); }

Submitter submitter_of(ThreadState& thread, const Call& call) {
  const Kind family = call.row.arguments[0].kind;
  const LiveHandle* known = thread.cached(family, call.words[0]);
  return {id_of(call.row), call.words, known != nullptr ? known->parent : ledger::Link{}};
}

// Calls `visit(kind, value, is_in_array)` for each handle but the first.
template <class Visit>
void for_other_handles(const Call& call, Visit visit) {
  for (const Argument& argument : std::span(call.row.arguments, call.row.arity).subspan(1)) {
    const std::uint64_t word = call.words[argument.word];
    if (word != 0 && argument.meaning == Meaning::handle) visit(argument.kind, word, false);
    if (word == 0 || argument.meaning != Meaning::handles) continue;
    const std::uint32_t count = arch::low_half(call.words[call.row.arguments[argument.count_arg].word]);
    for (const std::uint64_t value : std::span(reinterpret_cast<const std::uint64_t*>(word), count)) {
      visit(argument.kind, value, true);
    }
  }
}

void add_kernel(ThreadState& thread, const Call& call, std::uint64_t kernel, RecordedCommand& command) {
  const Name name = name_for(Kind::kernel, kernel);
  command.names.push_back(name);
  const LiveHandle* known = thread.cached(Kind::kernel, kernel);
  const ledger::Found found = known != nullptr ? ledger::Found{} : thread.objects().find(Kind::kernel, kernel);
  if (known != nullptr || found.state == ledger::State::live) {
    const ledger::Link module = known != nullptr ? known->parent : found.object.parent;
    command.names.push_back(name_for(Kind::module, thread.objects().value_if_live(module)));
  }
  // This function takes the arguments with it, in an array whose sizes only the driver knows.
  if (id_of(call.row) == FunctionId::zeCommandListAppendLaunchKernelWithArguments) return;
  CommandLists::Shard& shard = thread.writer().checks.command_lists.shard_of(name);
  const std::lock_guard lock(shard.mutex);
  const auto set = shard.arguments.find(name);
  for (std::size_t i = 0; set != shard.arguments.end() && i < set->second.size(); ++i) {
    thread.unchecked_pointers().push_back(argument_of(kernel, i, set->second[i]));
  }
}

void share_if_others_see_it(ThreadState& thread, std::uint64_t value, const LiveHandle& handle) {
  const auto kind_of = [&](ledger::Link link) { return thread.objects().object_in_use(link).kind; };
  Checks& checks = thread.writer().checks;
  const bool is_opened =
      kind_of(handle.link) == Kind::ipc_event || (handle.parent && kind_of(handle.parent) == Kind::ipc_event_pool);
  if (!is_opened && !checks.shared_pools.contains(handle.parent)) return;
  if (checks.level_zero_in_flight.share_event(name_for(Kind::event, value)) && is_opened) {
    note_hidden_order(thread.writer().journal, Action::share_event);
  }
}

// What the kind of an event says about the commands that use it.
void consider_event(ThreadState& thread, std::uint64_t value, RecordedCommand& command, bool is_signalled) {
  const LiveHandle* handle = thread.cached(Kind::event, value);
  if (handle == nullptr) return;
  const ledger::Object& event = thread.objects().object_in_use(handle->link);
  const bool is_pooled = row_of(event.function).parent_kind == Kind::event_pool;
  // Only an in-order list can signal a counter-based event, and its counter covers all that came before.
  if (is_signalled && !is_pooled) command.is_barrier = true;
  share_if_others_see_it(thread, value, *handle);
}

RecordedCommand& command_in(ThreadState& thread, const Call& call) {
  const Command& row = command_of(call.row);
  RecordedCommand& command = thread.command();
  command.clear();
  command.is_for_host = row.action == Action::submit_for_host;
  command.is_barrier = row.action != Action::submit;
  const auto accesses =
      pointers_of(row, [&](std::size_t position) { return call.words[call.row.arguments[position].word]; });
  thread.unchecked_pointers().assign(accesses.begin(), accesses.end());
  for_other_handles(call, [&](Kind kind, std::uint64_t value, bool is_in_array) {
    if (kind == Kind::kernel) add_kernel(thread, call, value, command);
    if (kind != Kind::event && kind != Kind::fence) return;
    const Name name = name_for(kind, value);
    if (is_in_array) command.waits.push_back(name);
    if (!is_in_array && id_of(call.row) != FunctionId::zeCommandListAppendEventReset) command.signal = name;
    if (kind == Kind::fence) return;
    command.names.push_back(name);
    consider_event(thread, value, command, command.signal == name);
  });
  check_pointers(thread, submitter_of(thread, call), thread.unchecked_pointers(), command.pointers);
  for (const Pointer& pointer : command.pointers) {
    if (!pointer.may_be_unused) command.names.push_back(name_for(pointer.allocation.kind, pointer.allocation.start));
  }
  return command;
}

void submit(InFlightCommands& in_flight, Call& call, const RecordedCommand& command, bool is_barrier,
            ledger::Ref stack) {
  call.last_command = in_flight.submit(subject_of(call), {command.is_barrier || is_barrier, command.is_for_host,
                                                          command.waits, command.signal, command.names, stack});
  if (call.first_command == 0) call.first_command = call.last_command;
}

void share_events_of(InFlightCommands& in_flight, const RecordedCommand& command) {
  for (const Name event : command.waits) in_flight.share_event(event);
  if (command.signal != Name::none) in_flight.share_event(command.signal);
}

// With the list's lock held. Its events then stand for work that is not known.
void make_opaque(LedgerWriter& writer, List& list) {
  if (std::exchange(list.is_opaque, true)) return;
  for (const RecordedCommand& command : std::exchange(list.commands, {})) {
    share_events_of(writer.checks.level_zero_in_flight, command);
  }
  note_hidden_order(writer.journal, Action::mutate_list);
}

void append(ThreadState& thread, Call& call) {
  LedgerWriter& writer = thread.writer();
  InFlightCommands& in_flight = writer.checks.level_zero_in_flight;
  const RecordedCommand& command = command_in(thread, call);
  if (command_of(call.row).action == Action::wait_on_memory) {
    for (const Pointer& each : command.pointers) {
      in_flight.share_memory(name_for(each.allocation.kind, each.allocation.start));
    }
    note_hidden_order(writer.journal, Action::wait_on_memory);
  }
  bool is_regular = false;
  writer.checks.command_lists.with_list(subject_of(call), [&](List& list) {
    is_regular = list.is_regular;
    call.is_synchronous = list.is_synchronous;
    if (!is_regular) return;
    if (list.commands.size() == CommandOrder::kHistory) make_opaque(writer, list);
    call.is_recorded = !list.is_opaque;
    list.is_condensed = false;
    call.is_recorded ? list.commands.push_back(command) : share_events_of(in_flight, command);
  });
  if (!is_regular) submit(in_flight, call, command, false, thread.stack_of(call.words));
}

// With the list's lock held.
void submit_list(ThreadState& thread, Call& call, Name name, List& list, ledger::Ref stack) {
  InFlightCommands& in_flight = thread.writer().checks.level_zero_in_flight;
  list.condense();
  // Programs destroy a list once its last event is signalled.
  const std::vector<RecordedCommand>& commands = list.commands;
  auto last =
      std::find_if(commands.rbegin(), commands.rend(), [](const auto& each) { return each.signal != Name::none; });
  if (last == commands.rend()) last = commands.rbegin();
  for (const RecordedCommand& command : commands) {
    // Memory may have been freed since its command was appended.
    for (const Pointer& pointer : command.pointers) {
      if (!pointer.may_be_unused && thread.objects().is_gone(pointer.allocation.link)) {
        thread.unchecked_pointers().push_back(pointer);
      }
    }
    if (&command != &*last) {
      submit(in_flight, call, command, list.in_order, stack);
      continue;
    }
    RecordedCommand with_list = command;
    with_list.names.push_back(name);
    submit(in_flight, call, with_list, list.in_order, stack);
  }
  submit(in_flight, call, {.is_for_host = list.is_opaque}, true, stack);
}

void execute(ThreadState& thread, Call& call) {
  CommandLists& known = thread.writer().checks.command_lists;
  InFlightCommands& in_flight = thread.writer().checks.level_zero_in_flight;
  const ledger::Ref stack = thread.stack_of(call.words);
  RecordedCommand& around = command_in(thread, call);
  thread.unchecked_pointers().clear();
  known.with_list(subject_of(call), [&](const List& queue) { call.is_synchronous = queue.is_synchronous; });
  submit(in_flight, call, {.waits = around.waits}, true, stack);
  for_other_handles(call, [&](Kind kind, std::uint64_t value, bool /*is_in_array*/) {
    if (kind != Kind::command_list) return;
    const Name name = name_for(kind, value);
    known.with_list(name, [&](List& list) { submit_list(thread, call, name, list, stack); });
  });
  submit(in_flight, call, around, true, stack);
  check_pointers(thread, {id_of(call.row), call.words, {}}, thread.unchecked_pointers(), around.pointers);
}

void share_event(ThreadState& thread, const Call& call) {
  LedgerWriter& writer = thread.writer();
  InFlightCommands& in_flight = writer.checks.level_zero_in_flight;
  writer.note_commands();
  note_hidden_order(writer.journal, Action::share_event);
  if (call.row.arguments[0].kind == Kind::event) {
    in_flight.share_event(subject_of(call));
    return;
  }
  const ledger::Found pool = writer.objects.find(Kind::event_pool, call.words[0]);
  if (pool.state != ledger::State::live || !writer.checks.shared_pools.add(pool.link)) return;
  std::vector<std::uint64_t> events;
  writer.objects.for_each_unreleased(Kind::event, [&](const ledger::Object& event, ledger::State /*state*/) {
    if (event.parent == pool.link) events.push_back(event.value);
  });
  for (const std::uint64_t event : events) in_flight.share_event(name_for(Kind::event, event));
}

void set_argument(LedgerWriter& writer, const Call& call) {
  constexpr std::uint32_t kMostArguments = 1024;
  const std::uint32_t index = arch::low_half(call.words[1]);
  std::uint64_t value = 0;
  if (call.words[2] == sizeof value && call.words[3] != 0) {
    std::memcpy(&value, call.pointer<const void>(3), sizeof value);
  }
  if (index >= kMostArguments) return;
  CommandLists::Shard& shard = writer.checks.command_lists.shard_of(subject_of(call));
  const std::lock_guard lock(shard.mutex);
  std::vector<std::uint64_t>& arguments = shard.arguments[subject_of(call)];
  arguments.resize(std::max<std::size_t>(arguments.size(), index + 1));
  arguments[index] = value;
  writer.note_commands();
}

// Through its native handles, a program can wait in one layer for the work of the other.
void note_wait(ThreadState& thread, const Call& call) {
  LedgerWriter& writer = thread.writer();
  if (writer.checks.sycl_in_flight.has_begun()) writer.checks.sycl_in_flight.waited_for_all();
  InFlightCommands& in_flight = writer.checks.level_zero_in_flight;
  if (!in_flight.has_begun()) return;
  if (command_of(call.row).action == Action::wait_for_all) return in_flight.waited_for_all();
  const Kind kind = call.row.arguments[0].kind;
  if (const LiveHandle* event = kind == Kind::event ? thread.cached(kind, call.words[0]) : nullptr) {
    share_if_others_see_it(thread, call.words[0], *event);
  }
  kind == Kind::event || kind == Kind::fence ? in_flight.waited_for_signal(subject_of(call))
                                             : in_flight.waited_for_stream(subject_of(call));
}

template <class Change>
void change_list(LedgerWriter& writer, const Call& call, Change change) {
  writer.checks.command_lists.with_list(subject_of(call), change);
}

}  // namespace

void begin_command(ThreadState& thread, Call& call) {
  LedgerWriter& writer = thread.writer();
  switch (command_of(call.row).action) {
    case Action::submit:
    case Action::submit_barrier:
    case Action::submit_for_host:
    case Action::wait_on_memory:
      thread.count_command();
      return append(thread, call);
    case Action::execute:
      thread.count_command();
      return execute(thread, call);
    case Action::signal:
      writer.note_commands();
      return writer.checks.level_zero_in_flight.signalled_by_host(subject_of(call));
    case Action::mutate_list:
      share_events_of(writer.checks.level_zero_in_flight, command_in(thread, call));
      return change_list(writer, call, [&](List& list) { make_opaque(writer, list); });
    default:
      return;
  }
}

void end_command(ThreadState& thread, const Call& call) {
  LedgerWriter& writer = thread.writer();
  // A capture ends even if its graph is not valid.
  if (command_of(call.row).action == Action::end_capture) writer.checks.level_zero_in_flight.end_capture();
  if (!call.succeeded()) {
    if (call.first_command != 0) {
      writer.checks.level_zero_in_flight.withdraw(subject_of(call), call.first_command, call.last_command);
    }
    if (call.is_recorded) {
      change_list(writer, call,
                  [](List& list) { list.commands.resize(std::max<std::size_t>(list.commands.size(), 1) - 1); });
    }
    return;
  }
  if (call.is_synchronous) writer.checks.level_zero_in_flight.waited_for_stream(subject_of(call));
  switch (command_of(call.row).action) {
    case Action::reset_list:
      writer.checks.level_zero_in_flight.waited_for_stream(subject_of(call));  // of an immediate list, the driver waits
      return change_list(writer, call, [](List& list) {
        list.commands.clear();
        list.is_opaque = false;
      });
    case Action::share_event:
      return share_event(thread, call);
    case Action::begin_capture:
      note_hidden_order(writer.journal, Action::begin_capture);
      return writer.checks.level_zero_in_flight.begin_capture(subject_of(call));
    case Action::set_argument:
      return set_argument(writer, call);
    case Action::wait:
    case Action::wait_for_all:
      return note_wait(thread, call);
    case Action::expose:
      return writer.checks.freed_memory.forget_all();
    case Action::export_memory:
      if (const auto memory = allocation_at(thread, Kind::memory, call.words[1])) {
        const void* handle = call.pointer<const void>(call.row.arguments[call.row.arity - 1].word);
        if (handle != nullptr) writer.checks.exports.note_got(handle, memory->start);
      }
      return;
    case Action::put_export:
      return writer.checks.exports.note_put(&call.words[call.row.arguments[1].word]);
    default:
      return;
  }
}

void note_new_list(ThreadState& thread, const Call& call) {
  // Offsets and values in ze_command_list_desc_t and ze_command_queue_desc_t.
  constexpr std::size_t kDescriptor = 2;
  constexpr std::size_t kListFlagsAt = 20;
  constexpr std::size_t kQueueFlagsAt = 24;
  constexpr std::size_t kQueueModeAt = 28;
  constexpr std::uint32_t kListInOrder = 8;
  constexpr std::uint32_t kQueueInOrder = 2;
  constexpr std::uint32_t kSynchronous = 1;

  List list{.is_regular = id_of(call.row) == FunctionId::zeCommandListCreate};
  list.in_order = list.is_regular ? (number_at(call, kDescriptor, kListFlagsAt) & kListInOrder) != 0
                                  : (number_at(call, kDescriptor, kQueueFlagsAt) & kQueueInOrder) != 0;
  list.is_synchronous = !list.is_regular && number_at(call, kDescriptor, kQueueModeAt) == kSynchronous;
  LedgerWriter& writer = thread.writer();
  for (const std::uint64_t value : call.results()) {
    const Name name = name_for(call.row.kind, value);
    if (!list.is_regular) writer.checks.level_zero_in_flight.open(name, list.in_order);
    CommandLists::Shard& shard = writer.checks.command_lists.shard_of(name);
    const std::lock_guard lock(shard.mutex);
    shard.lists[name] = list;
  }
  writer.note_commands();
}

void check_release(ThreadState& thread, Call& call, const ledger::Object& object) {
  LedgerWriter& writer = thread.writer();
  // In ze_memory_free_ext_desc_t.
  constexpr std::size_t kPolicyAt = 16;
  const std::uint32_t policy = id_of(call.row) == FunctionId::zeMemFreeExt ? number_at(call, 1, kPolicyAt) : 0;
  // With a policy, the driver waits or puts the free off. A runtime knows of its own work in ways that are not traced.
  const auto must_have_waited = [&] {
    return policy == 0 && !thread.sycl().is_inside(call.words) && !writer.policy.is_in_runtime(call.caller());
  };
  if (thread.simulator_checks() && object.kind == Kind::memory && !thread.origin().is_open_sycl_call) {
    thread.origin().token = {thread.stack_of(call.words), id_of(call.row), must_have_waited()};
    thread.origin().warning = nullptr;
  }
  if (!writer.has_commands.load(std::memory_order_relaxed) && !writer.checks.sycl_in_flight.has_begun()) return;
  const Kind family = family_of(object.kind);
  const Name name = name_for(family, object.value);
  if (CommandLists::has_entries_for(family)) writer.checks.command_lists.forget(name);

  constexpr std::uint32_t kBlocking = 1;
  const bool waits = (policy & kBlocking) != 0;
  auto pending = writer.checks.level_zero_in_flight.release(name, waits);
  const auto in_sycl = has(family, trait::is_range) ? writer.checks.sycl_in_flight.release(name, waits) : std::nullopt;
  if (!pending) pending = in_sycl;
  if (!pending || family == Kind::command_queue || !must_have_waited()) return;
  thread.origin().warning = thread.count_error({.stack = thread.stack_of(call.words),
                                                .created_stack = object.stack,
                                                .submitted_stack = *pending,
                                                .function = id_of(call.row),
                                                .type = FindingType::released_in_flight,
                                                .kind = object.kind});
}

}  // namespace zeleak::tracking
