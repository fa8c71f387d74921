#include "tracking/checks/sycl_commands.hpp"

#include "tracking/checks/hidden_order.hpp"
#include "tracking/checks/pointers.hpp"

namespace zeleak::tracking {
namespace {

std::uint64_t queue_of(const SyclCall& call) { return call.at(arch::position_of(call.row->parent)); }

// Returns the function to name in a finding.
FunctionId add_pointers(ThreadState& thread, const SyclCall& call, std::vector<Pointer>& pointers) {
  const FunctionId function = id_of(*call.row);
  const Command& row = command_of(*call.row);
  const bool is_in_graph = row.action == Action::add_to_graph;
  Checks& checks = thread.writer().checks;
  if (call.row->has(feature::launches) || (is_in_graph && row.accesses[0].shape == Access::Shape::none)) {
    return add_pointers_of_launch(thread.sycl(), checks.memory_kernels, call, pointers).value_or(function);
  }
  if (function == FunctionId::urEnqueueCommandBufferExp || function == FunctionId::urCommandBufferEnqueueExp) {
    const std::lock_guard lock(checks.sycl_graphs.mutex);
    const auto graph =
        checks.sycl_graphs.pointers.find(call.at(function == FunctionId::urEnqueueCommandBufferExp ? 1 : 0));
    if (graph != checks.sycl_graphs.pointers.end()) pointers = graph->second;
    return function;
  }
  for (const Pointer& pointer : pointers_of(row, [&](std::size_t position) { return call.at(position); })) {
    if (pointer.address != 0) pointers.push_back(pointer);
  }
  return function;
}

void set_origin(ThreadState& thread, const SyclCall& call, FunctionId function, bool must_have_waited = false) {
  if (!thread.simulator_checks()) return;
  thread.origin().token = {thread.stack_of(call.words), function, must_have_waited};
  thread.origin().is_open_sycl_call = true;
}

// A barrier's own commands come after all before it, and before all after it, so it counts twice.
void set_order(ThreadState& thread, const SyclCall& call, const LiveHandle& queue) {
  if (!thread.simulator_checks()) return;
  const bool in_order = thread.objects().object_in_use(queue.link).in_order;
  const bool is_barrier = in_order || call.row->has(feature::is_barrier);
  thread.origin().order = {0, queue_of(call),
                           thread.writer().checks.simulator.count_barriers(queue_of(call), is_barrier), !is_barrier};
}

channel::Asker asker_in(ThreadState& thread, const SyclCall& call) {
  switch (command_of(*call.row).action) {
    case Action::wait:
    case Action::wait_for_all:
      return thread.is_runtime_alone(call.words) ? channel::Asker::runtime_thread : channel::Asker::program;
    case Action::query_event:
    case Action::query_queue:
      return channel::Asker::sycl_query;
    default:
      return channel::Asker::adapter;
  }
}

// Its commands are checked each time that it runs, since its memory may be freed in between.
void add_to_graph(ThreadState& thread, const SyclCall& call) {
  std::vector<Pointer> more;
  set_origin(thread, call, add_pointers(thread, call, more));
  SyclGraphs& graphs = thread.writer().checks.sycl_graphs;
  const std::lock_guard lock(graphs.mutex);
  std::ranges::copy(more, std::back_inserter(graphs.pointers[call.at(0)]));
}

// Its kernels may have other arguments now. Before SYCL 2025.2, the call does not say which graph it changes.
void mutate_graph(SyclGraphs& graphs, const SyclCall& call) {
  const std::lock_guard lock(graphs.mutex);
  for (auto& [graph, pointers] : graphs.pointers) {
    if (graph != call.at(0) && id_of(*call.row) == FunctionId::urCommandBufferUpdateKernelLaunchExp) continue;
    std::erase_if(pointers, [](const Pointer& pointer) { return pointer.kernel != 0; });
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
  const bool is_awaited = row.action == Action::submit_for_host || (row.blocks != 0 && call.at<bool>(row.blocks));
  thread.writer().checks.sycl_in_flight.submit(name_for(Kind::sycl_queue, queue_of(call)),
                                               {row.action != Action::submit, is_awaited, command.waits,
                                                name_for(Kind::sycl_event, event), command.names, stack});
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
      for (const std::uint64_t event : call.awaited_events()) {
        in_flight.waited_for_signal(name_for(Kind::sycl_event, event));
      }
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
  if (thread.simulator_checks()) thread.origin().asker = asker_in(thread, call);
  if (row.action == Action::set_argument) return set_sycl_argument(thread.sycl(), call);
  if (row.action == Action::add_to_graph) return add_to_graph(thread, call);
  if (row.action == Action::mutate_graph) return mutate_graph(thread.writer().checks.sycl_graphs, call);
  if (call.row->event == kNoWord) return;
  thread.command().clear();
  thread.count_command();
  if (!queue.link) {
    thread.sycl().kernel = 0;
    const ledger::Found found = thread.objects().find(Kind::sycl_queue, queue_of(call));
    if (found.state != ledger::State::dead) return;
    thread.count_error({.stack = thread.stack_of(call.words),
                        .created_stack = found.object.stack,
                        .destroyed_stack = found.destroyed_stack(),
                        .function = id_of(*call.row),
                        .type = FindingType::use_after_destroy,
                        .kind = Kind::sycl_queue});
    return;
  }
  thread.unchecked_pointers().clear();
  const FunctionId function = add_pointers(thread, call, thread.unchecked_pointers());
  set_origin(thread, call, function);
  set_order(thread, call, queue);
  check_pointers(thread, {function, call.words, queue.parent}, thread.unchecked_pointers(), thread.command().pointers);
}

void end_sycl_command(ThreadState& thread, const SyclCall& call, std::uint64_t event, ledger::Ref stack) {
  LedgerWriter& writer = thread.writer();
  const Action action = command_of(*call.row).action;
  InFlightCommands& in_flight = writer.checks.sycl_in_flight;
  if (action == Action::share_event) in_flight.share_event(name_for(Kind::sycl_event, call.at(0)));
  if (action == Action::begin_capture) in_flight.begin_capture(name_for(Kind::sycl_queue, call.at(0)));
  if (action == Action::end_capture) in_flight.end_capture();
  note_hidden_order(writer.journal, action);
  if (action == Action::expose || id_of(*call.row) == FunctionId::urEnqueueMemBufferMap) {
    writer.checks.freed_memory.forget_all();
  }
  if (call.row->event != kNoWord) return submit(thread, call, event, stack);
  // Through its native handles, a program can wait in one layer for the work of the other.
  if (note_wait(in_flight, call) && writer.checks.level_zero_in_flight.has_begun()) {
    writer.checks.level_zero_in_flight.waited_for_all();
  }
}

void check_sycl_release(ThreadState& thread, const SyclCall& call, const ledger::Object& object) {
  if (object.kind == Kind::sycl_graph) {
    SyclGraphs& graphs = thread.writer().checks.sycl_graphs;
    const std::lock_guard lock(graphs.mutex);
    graphs.pointers.erase(object.value);
  }
  if (object.kind != Kind::sycl_usm && object.kind != Kind::sycl_event && object.kind != Kind::sycl_queue) return;
  if (object.kind == Kind::sycl_queue && thread.simulator_checks()) {
    thread.writer().checks.simulator.forget_queue(object.value);
  }
  if (id_of(*call.row) == FunctionId::urUSMFree) set_origin(thread, call, id_of(*call.row), !object.with_scratch);
  const auto pending = thread.writer().checks.sycl_in_flight.release(name_for(object.kind, object.value), false);
  // Only sycl::free has to wait, and the runtime frees its own scratch memory.
  if (!pending || id_of(*call.row) != FunctionId::urUSMFree || object.with_scratch) return;
  thread.origin().warning = thread.count_error({.stack = thread.stack_of(call.words),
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
  } else if (exact.state == ledger::State::free && !thread.writer().policy.is_forked &&
             !is_in_drivers_memory(thread.writer(), pointer)) {
    complain(FindingType::unknown_handle, 0, 0);
  }
  return around ? std::optional(around->start) : std::nullopt;
}

}  // namespace zeleak::tracking
