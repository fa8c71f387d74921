#include "tracking/checks/sycl_commands.hpp"

#include "tracking/checks/pointers.hpp"

namespace zeleak::tracking {
namespace {

std::uint64_t queue_of(const SyclCall& call) { return call.at(arch::position_of(call.row->parent)); }

// From SYCL 2026, a launch has its arguments with it.
void take_arguments(const SyclCall& call, std::vector<std::uint64_t>& pointers) {
  // ur_exp_kernel_arg_properties_t
  struct Properties {
    std::uint64_t type_and_next[2];
    std::uint32_t type;
    std::uint32_t index;
    std::uint64_t size;
    std::uint64_t value[2];
  };
  constexpr std::uint32_t kPointer = 1;
  constexpr int kCount = 6;
  const auto* first = call.at<const Properties*>(kCount + 1);
  for (const Properties& argument : std::span(first, first == nullptr ? 0 : call.at<std::uint32_t>(kCount))) {
    if (argument.type == kPointer) pointers.push_back(argument.value[0]);
  }
}

void submit(ThreadState& thread, const SyclCall& call, std::uint64_t event, ledger::Ref stack) {
  const Command& row = command_of(*call.row);
  RecordedCommand& command = thread.command();
  for (const std::uint64_t awaited : call.awaited_events()) {
    command.waits.push_back(name_for(Kind::sycl_event, awaited));
  }
  for (const Pointer& pointer : command.pointers) {
    if (!pointer.may_be_unused) command.names.push_back(name_for(pointer.allocation.kind, pointer.allocation.start));
  }
  if (stack == 0 && !command.names.empty()) stack = thread.stack_of(call.words);
  InFlightCommands& in_flight = thread.writer().checks.sycl_in_flight;
  const InFlightCommands::Id id = in_flight.submit(
      name_for(Kind::sycl_queue, queue_of(call)),
      {row.action != Action::submit, command.waits, name_for(Kind::sycl_event, event), command.names, stack});
  if (row.action == Action::submit_for_host || (row.blocks != 0 && call.at<bool>(row.blocks))) in_flight.waited_for(id);
}

// Both queries take the object, what is asked, a size, and where the answer goes.
template <class T>
bool answers(const SyclCall& call, std::uint32_t question, T answer) {
  return call.at<std::uint32_t>(1) == question && call.at(2) >= sizeof answer && call.at(3) != 0 &&
         read_at<T>(call.at<const void*>(3)) == answer;
}

// Says whether the call was a wait.
bool note_wait(InFlightCommands& in_flight, const SyclCall& call) {
  constexpr std::uint32_t kExecutionStatus = 3;
  constexpr std::uint32_t kComplete = 0;
  constexpr std::uint32_t kIsEmpty = 6;
  switch (command_of(*call.row).action) {
    case Action::query_event:
      if (!answers(call, kExecutionStatus, kComplete)) return false;
      in_flight.waited_for_signal(name_for(Kind::sycl_event, call.at(0)));
      return true;
    case Action::query_queue:
      if (!answers(call, kIsEmpty, std::uint8_t{1})) return false;
      [[fallthrough]];
    case Action::wait:
      if (call.row->used_handles == 0) in_flight.waited_for_stream(name_for(Kind::sycl_queue, call.at(0)));
      for (const std::uint64_t event : call.awaited_events())
        in_flight.waited_for_signal(name_for(Kind::sycl_event, event));
      return true;
    case Action::wait_for_all:
      in_flight.waited_for_all();
      return true;
    default:
      return false;
  }
}

}  // namespace

void begin_sycl_command(ThreadState& thread, const SyclCall& call, const LiveHandle& queue) {
  const Command& row = command_of(*call.row);
  std::vector<std::uint64_t>& arguments = thread.sycl().kernel_arguments;
  if (row.action == Action::set_argument) {
    constexpr std::size_t kMost = 1024;  // a graph sets arguments too, and launches nothing
    if (arguments.size() == kMost || std::exchange(thread.sycl().kernel, call.at(0)) != call.at(0)) arguments.clear();
    return arguments.push_back(call.at(3));
  }
  if (call.row->event == kNoWord) return;
  thread.command().clear();
  thread.count_command();
  const Submitter submitter{id_of(*call.row), call.words, queue.parent};
  if (!queue.link) {
    arguments.clear();
    const ledger::Found found = thread.objects().find(Kind::sycl_queue, queue_of(call));
    if (found.state != ledger::State::dead) return;
    thread.count_error({.stack = thread.stack_of(call.words),
                        .created_stack = found.object.stack,
                        .destroyed_stack = found.destroyed_stack(),
                        .function = submitter.function,
                        .type = FindingType::use_after_destroy,
                        .kind = Kind::sycl_queue});
  } else if (call.row->has(feature::launches)) {
    if (thread.sycl().kernel != call.at(1)) arguments.clear();
    if (submitter.function == FunctionId::urEnqueueKernelLaunchWithArgsExp) take_arguments(call, arguments);
    check_arguments(thread, submitter, arguments, thread.command().pointers);
    arguments.clear();
  } else if (row.accesses[0].shape != Access::Shape::none) {
    check_access(thread, submitter, pointers_of(row, [&](std::size_t position) { return call.at(position); }),
                 thread.command().pointers);
  }
}

void end_sycl_command(ThreadState& thread, const SyclCall& call, std::uint64_t event, ledger::Ref stack) {
  LedgerWriter& writer = thread.writer();
  const Action action = command_of(*call.row).action;
  if (action == Action::hide_order) writer.checks.sycl_in_flight.give_up();
  if (action == Action::expose || id_of(*call.row) == FunctionId::urEnqueueMemBufferMap) {
    writer.checks.freed_memory.forget_all();
  }
  if (call.row->event != kNoWord) return submit(thread, call, event, stack);
  // Through its native handles, a program can wait in one layer for the work of the other.
  if (note_wait(writer.checks.sycl_in_flight, call) && writer.checks.level_zero_in_flight.has_begun()) {
    writer.checks.level_zero_in_flight.waited_for_all();
  }
}

void check_sycl_release(ThreadState& thread, const SyclCall& call, const ledger::Object& object) {
  if (object.kind != Kind::sycl_usm && object.kind != Kind::sycl_event && object.kind != Kind::sycl_queue) return;
  const auto pending = thread.writer().checks.sycl_in_flight.release(name_for(object.kind, object.value), false);
  // Only sycl::free has to wait, and the runtime frees its own scratch memory.
  if (!pending || id_of(*call.row) != FunctionId::urUSMFree || object.with_scratch) return;
  thread.count_error({.stack = thread.stack_of(call.words),
                      .created_stack = object.stack,
                      .submitted_stack = *pending,
                      .function = id_of(*call.row),
                      .type = FindingType::released_in_flight,
                      .kind = object.kind});
}

std::optional<std::uint64_t> check_stray_free(ThreadState& thread, const SyclCall& call, std::uint64_t pointer,
                                              const ledger::Found& exact) {
  const auto complain = [&](FindingType type, ledger::Ref created, ledger::Ref destroyed) {
    thread.count_error({.stack = thread.stack_of(call.words),
                        .created_stack = created,
                        .destroyed_stack = destroyed,
                        .function = id_of(*call.row),
                        .type = type,
                        .kind = Kind::sycl_usm});
    thread.sycl().has_error = true;
  };
  const auto around = allocation_at(thread, Kind::sycl_usm, pointer);
  // sycl::free also takes memory that the program has from Level Zero.
  if (exact.state == ledger::State::dead && !allocation_at(thread, Kind::memory, pointer)) {
    complain(FindingType::double_destroy, exact.object.stack, exact.destroyed_stack());
  } else if (around) {
    complain(FindingType::interior_free, around->stack, 0);
  }
  return around ? std::optional(around->start) : std::nullopt;
}

}  // namespace zeleak::tracking
