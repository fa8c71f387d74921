#include "tracking/checks/level_zero_commands.hpp"

#include <algorithm>
#include <cstring>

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

// With the lists' lock held.
void add_kernel(ThreadState& thread, const Call& call, std::uint64_t kernel, RecordedCommand& command) {
  command.names.push_back(name_for(Kind::kernel, kernel));
  const ledger::Found found = thread.objects().find(Kind::kernel, kernel);
  if (found.state == ledger::State::live) {
    command.names.push_back(name_for(Kind::module, thread.objects().value_if_live(found.object.parent)));
  }
  const auto& arguments = thread.writer().checks.command_lists.arguments;
  // This function takes the arguments with it, in an array whose sizes only the driver knows.
  if (const auto set = arguments.find(kernel);
      set != arguments.end() && id_of(call.row) != FunctionId::zeCommandListAppendLaunchKernelWithArguments) {
    check_arguments(thread, submitter_of(thread, call), set->second, command.pointers);
  }
}

RecordedCommand& command_in(ThreadState& thread, const Call& call) {
  const Command& row = command_of(call.row);
  RecordedCommand& command = thread.command();
  command.clear();
  command.is_for_host = row.action == Action::submit_for_host;
  command.is_barrier = row.action != Action::submit;
  if (row.accesses[0].shape != Access::Shape::none) {
    const auto argument = [&](std::size_t position) { return call.words[call.row.arguments[position].word]; };
    check_access(thread, submitter_of(thread, call), pointers_of(row, argument), command.pointers);
  }
  for_other_handles(call, [&](Kind kind, std::uint64_t value, bool is_in_array) {
    if (kind == Kind::kernel) add_kernel(thread, call, value, command);
    if (kind != Kind::event && kind != Kind::fence) return;
    const Name name = name_for(kind, value);
    if (kind == Kind::event) command.names.push_back(name);
    if (is_in_array) command.waits.push_back(name);
    if (!is_in_array && id_of(call.row) != FunctionId::zeCommandListAppendEventReset) command.signal = name;
  });
  for (const Pointer& pointer : command.pointers) {
    if (!pointer.may_be_unused) command.names.push_back(name_for(pointer.allocation.kind, pointer.allocation.start));
  }
  return command;
}

void submit(InFlightCommands& in_flight, Call& call, const RecordedCommand& command, bool is_barrier,
            ledger::Ref stack) {
  call.last_command = in_flight.submit(
      subject_of(call), {command.is_barrier || is_barrier, command.waits, command.signal, command.names, stack});
  if (call.first_command == 0) call.first_command = call.last_command;
  if (command.is_for_host) in_flight.waited_for(call.last_command);
}

void append(ThreadState& thread, Call& call) {
  LedgerWriter& writer = thread.writer();
  const std::lock_guard lock(writer.checks.command_lists.mutex);
  const RecordedCommand& command = command_in(thread, call);
  const auto list = writer.checks.command_lists.lists.find(subject_of(call));
  const bool is_known = list != writer.checks.command_lists.lists.end();
  if (!is_known || !list->second.is_regular) {
    call.is_synchronous = is_known && list->second.is_synchronous;
    return submit(writer.checks.level_zero_in_flight, call, command, false, thread.stack_of(call.words));
  }
  call.is_recorded = list->second.commands.size() < InFlightCommands::kHistory;
  call.is_recorded ? list->second.commands.push_back(command) : writer.checks.level_zero_in_flight.give_up();
}

// Memory may have been freed since its command was appended.
void check_again(ThreadState& thread, const Call& call, const List& list) {
  std::vector<Pointer> accesses;
  std::vector<std::uint64_t> arguments;
  for (const RecordedCommand& command : list.commands) {
    for (const Pointer& pointer : command.pointers) {
      if (pointer.may_be_unused || !thread.objects().is_gone(pointer.allocation.link)) continue;
      pointer.bytes != 0 ? accesses.push_back(pointer) : arguments.push_back(pointer.address);
    }
  }
  std::vector<Pointer> used;
  const Submitter executor{id_of(call.row), call.words, {}};
  if (!accesses.empty()) return check_access(thread, executor, accesses, used);
  check_arguments(thread, executor, arguments, used);
}

void execute(ThreadState& thread, Call& call) {
  LedgerWriter& writer = thread.writer();
  InFlightCommands& in_flight = writer.checks.level_zero_in_flight;
  const std::lock_guard lock(writer.checks.command_lists.mutex);
  const auto& lists = writer.checks.command_lists.lists;
  const auto queue = lists.find(subject_of(call));
  call.is_synchronous = queue != lists.end() && queue->second.is_synchronous;
  const ledger::Ref stack = thread.stack_of(call.words);

  RecordedCommand& around = command_in(thread, call);
  const Name signal = std::exchange(around.signal, Name::none);
  submit(in_flight, call, {.waits = around.waits}, true, stack);
  for_other_handles(call, [&](Kind kind, std::uint64_t value, bool /*is_in_array*/) {
    const auto list = kind == Kind::command_list ? lists.find(name_for(kind, value)) : lists.end();
    if (list == lists.end()) return;
    check_again(thread, call, list->second);
    // Programs destroy a list once its last event is signalled.
    const std::vector<RecordedCommand>& commands = list->second.commands;
    auto last =
        std::find_if(commands.rbegin(), commands.rend(), [](const auto& each) { return each.signal != Name::none; });
    if (last == commands.rend()) last = commands.rbegin();
    for (const RecordedCommand& command : commands) {
      if (&command != &*last) {
        submit(in_flight, call, command, list->second.in_order, stack);
        continue;
      }
      RecordedCommand with_list = command;
      with_list.names.push_back(list->first);
      submit(in_flight, call, with_list, list->second.in_order, stack);
    }
    submit(in_flight, call, {}, true, stack);
  });
  around.signal = signal;
  submit(in_flight, call, around, true, stack);
}

void set_argument(LedgerWriter& writer, const Call& call) {
  constexpr std::uint32_t kMostArguments = 1024;
  const std::uint32_t index = arch::low_half(call.words[1]);
  std::uint64_t value = 0;
  if (call.words[2] == sizeof value && call.words[3] != 0) {
    std::memcpy(&value, call.pointer<const void>(3), sizeof value);
  }
  if (index >= kMostArguments) return;
  const std::lock_guard lock(writer.checks.command_lists.mutex);
  std::vector<std::uint64_t>& arguments = writer.checks.command_lists.arguments[call.words[0]];
  arguments.resize(std::max<std::size_t>(arguments.size(), index + 1));
  arguments[index] = value;
  writer.has_commands.store(true, std::memory_order_relaxed);
}

// Through its native handles, a program can wait in one layer for the work of the other.
void note_wait(LedgerWriter& writer, const Call& call) {
  if (writer.checks.sycl_in_flight.has_begun()) writer.checks.sycl_in_flight.waited_for_all();
  InFlightCommands& in_flight = writer.checks.level_zero_in_flight;
  if (!in_flight.has_begun()) return;
  if (command_of(call.row).action == Action::wait_for_all) return in_flight.waited_for_all();
  const Kind kind = call.row.arguments[0].kind;
  kind == Kind::event || kind == Kind::fence ? in_flight.waited_for_signal(subject_of(call))
                                             : in_flight.waited_for_stream(subject_of(call));
}

void change_list(LedgerWriter& writer, const Call& call, void (*change)(List&)) {
  const std::lock_guard lock(writer.checks.command_lists.mutex);
  if (const auto list = writer.checks.command_lists.lists.find(subject_of(call));
      list != writer.checks.command_lists.lists.end()) {
    change(list->second);
  }
}

}  // namespace

void begin_command(ThreadState& thread, Call& call) {
  LedgerWriter& writer = thread.writer();
  switch (command_of(call.row).action) {
    case Action::submit:
    case Action::submit_barrier:
    case Action::submit_for_host:
      thread.count_command();
      return append(thread, call);
    case Action::execute:
      thread.count_command();
      return execute(thread, call);
    case Action::signal:
      writer.has_commands.store(true, std::memory_order_relaxed);
      return writer.checks.level_zero_in_flight.signalled_by_host(subject_of(call));
    case Action::hide_order:
      return writer.checks.level_zero_in_flight.give_up();
    default:
      return;
  }
}

void end_command(ThreadState& thread, const Call& call) {
  LedgerWriter& writer = thread.writer();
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
      return change_list(writer, call, [](List& list) { list.commands.clear(); });
    case Action::set_argument:
      return set_argument(writer, call);
    case Action::wait:
    case Action::wait_for_all:
      return note_wait(writer, call);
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
  const std::lock_guard lock(writer.checks.command_lists.mutex);
  for (const std::uint64_t value : call.results()) {
    const Name name = name_for(call.row.kind, value);
    if (!list.is_regular) writer.checks.level_zero_in_flight.open(name, list.in_order);
    writer.checks.command_lists.lists[name] = list;
  }
  writer.has_commands.store(true, std::memory_order_relaxed);
}

void check_release(ThreadState& thread, Call& call, const ledger::Object& object) {
  LedgerWriter& writer = thread.writer();
  if (!writer.has_commands.load(std::memory_order_relaxed) && !writer.checks.sycl_in_flight.has_begun()) return;
  const Kind family = family_of(object.kind);
  const Name name = name_for(family, object.value);
  if (family == Kind::command_list || family == Kind::command_queue || family == Kind::kernel) {
    const std::lock_guard lock(writer.checks.command_lists.mutex);
    writer.checks.command_lists.lists.erase(name);
    if (family == Kind::kernel) writer.checks.command_lists.arguments.erase(object.value);
  }

  // In ze_memory_free_ext_desc_t.
  constexpr std::size_t kPolicyAt = 16;
  constexpr std::uint32_t kBlocking = 1;
  const std::uint32_t policy = id_of(call.row) == FunctionId::zeMemFreeExt ? number_at(call, 1, kPolicyAt) : 0;
  const bool waits = (policy & kBlocking) != 0;
  auto pending = writer.checks.level_zero_in_flight.release(name, waits);
  const auto in_sycl = has(family, trait::is_range) ? writer.checks.sycl_in_flight.release(name, waits) : std::nullopt;
  if (!pending) pending = in_sycl;
  // A runtime knows of its own work in ways that are not traced.
  if (!pending || policy != 0 || family == Kind::command_queue || thread.sycl().is_inside(call.words) ||
      writer.policy.is_in_runtime(call.caller())) {
    return;
  }
  thread.count_error({.stack = thread.stack_of(call.words),
                      .created_stack = object.stack,
                      .submitted_stack = *pending,
                      .function = id_of(call.row),
                      .type = FindingType::released_in_flight,
                      .kind = object.kind});
}

}  // namespace zeleak::tracking
