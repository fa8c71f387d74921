// What the program's Level Zero lists, queues and kernels hold that has not been submitted yet.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "os/locks.hpp"
#include "tracking/checks/in_flight.hpp"
#include "tracking/core/command.hpp"

namespace zeleak::tracking {

struct CommandLists {
  // Of a list or a queue.
  struct List {
    bool is_regular = false;
    bool in_order = false;
    bool is_synchronous = false;
    bool is_opaque = false;                 // its commands are not known
    std::vector<RecordedCommand> commands;  // of a regular list
  };

  os::Mutex mutex;  // taken before all other locks, and never held while a pointer is checked
  std::unordered_map<Name, List> lists;
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> arguments;  // of each kernel, those of 8 bytes
};

}  // namespace zeleak::tracking
