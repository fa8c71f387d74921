// What the functions that give a device work, or wait for it, do with pointers and with order. Their handles are in
// their rows. Positions count arguments from 0.
#pragma once

#include <array>
#include <cstdint>

#include "api/catalogue.hpp"

namespace zeleak {

enum class Action : std::uint8_t {
  none,
  submit,           // one command
  submit_barrier,   // one that comes after all earlier ones of its list or queue, and before all later ones
  submit_for_host,  // the same, and then the host or another process learns of it by a way that is not traced
  execute,          // command lists
  reset_list,
  set_argument,  // of a kernel
  wait,          // if it succeeds, for the work behind its event, fence, list or queue
  wait_for_all,
  query_event,     // a wait, if it asks for the status and that is complete
  query_queue,     // a wait, if it asks whether the queue is empty and it is
  signal,          // an event, from the host
  share_event,     // or all of a pool's: others may wait for it from now on, unseen
  wait_on_memory,  // a barrier, which any command that writes its memory may end
  begin_capture,   // of a graph: the list's or queue's commands do not run
  end_capture,
  mutate_list,   // its commands are no longer those that were appended
  add_to_graph,  // of SYCL's
  mutate_graph,
  expose,         // it hands out memory that no traced call has allocated
  export_memory,  // as an IPC handle, which its last argument receives
  put_export,
};

// Memory that a command reads or writes.
struct Access {
  enum class Shape : std::uint8_t {
    none,
    bytes,      // `size` of them
    timestamp,  // 8 bytes
    results,    // `size` timestamps of kernels, unless the argument after the pointer gives offsets
    rows,       // `size` wide, with the pitch after the pointer, and the height after `size`
    region,     // the pointer is followed by a ze_copy_region_t, the pitch and the slice pitch
    start,      // of a size that is not known
  };
  Shape shape = Shape::none;
  std::uint8_t pointer = 0;
  std::uint8_t size = 0;
  bool in_any_context = false;
};

struct Command {
  Action action = Action::none;
  std::array<Access, 2> accesses{};  // of a copy, the destination and the source
  std::uint8_t blocks = 0;           // nonzero: the argument that says whether the call waits for the command
};

extern const std::array<Command, kFunctionCount> kCommands;

inline const Command& command_of(const Function& row) { return kCommands[index_of(id_of(row))]; }

}  // namespace zeleak
