// What the frames of a stack say about why an object was made. The calls of the Unified Runtime are the same in every
// case. Only the command has names, so the preloaded library uses the types and not the functions.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "ledger/read/snapshot.hpp"
#include "symbols/frame.hpp"

namespace zeleak::ownership {

enum class Purpose : std::uint8_t {
  program,          // the program asked for it
  allocator,        // the memory pool under the adapters did
  context,          // a device_global's memory, or a kernel's specialization constants
  graph,            // a part of an executable graph
  default_context,  // the platform's, which the runtime keeps to the end
  bundle,           // a program that was asked for, as opposed to one that a launch needed
  runtime_thread,   // no frame of the whole stack is the program's
  cut_off,          // the stack ends before it reaches the program
  scheduler,        // which keeps a command, and its event, for as long as a buffer or a host task may need it
  unnamed,          // the runtime has no symbol table, so this may be the scheduler too
};

struct Caller {
  Purpose purpose = Purpose::program;
  std::string line;  // equal for two calls from one line of the program
};
using CallerOf = std::function<Caller(const ledger::ObjectGroup&)>;

Caller caller_in(const Stack& stack, Kind kind);

// Whether the call of exit() with this stack came before main had returned.
bool skips_frames(const Stack& exit_stack);

}  // namespace zeleak::ownership
