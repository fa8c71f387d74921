// What the program's Level Zero lists, queues and kernels hold that has not been submitted yet.
#pragma once

#include <array>
#include <bit>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "os/hash.hpp"
#include "os/locks.hpp"
#include "tracking/core/command.hpp"

namespace zeleak::tracking {

class CommandLists {
 public:
  // Of a list or a queue.
  struct List {
    bool is_regular = false;
    bool in_order = false;
    bool is_synchronous = false;
    bool is_opaque = false;                 // its commands are not known
    std::vector<RecordedCommand> commands;  // of a regular list
    bool is_condensed = false;

    // Makes each run of commands that have no event into at most two, which name each object once. Nothing can wait for
    // a part of such a run, so the order is the same, and executing the list costs nothing for each of those commands.
    void condense();
  };

  static bool has_entries_for(Kind family) {
    return family == Kind::command_list || family == Kind::command_queue || family == Kind::kernel;
  }

  // A list or kernel belongs to one thread at a time, so threads seldom meet in a shard.
  struct alignas(64) Shard {
    os::Mutex mutex;  // taken before all other locks, and never held while a pointer is checked
    std::unordered_map<Name, List> lists;
    std::unordered_map<Name, std::vector<std::uint64_t>> arguments;  // of each kernel, those of 8 bytes
  };
  Shard& shard_of(Name object) {
    return shards_[(static_cast<std::uint64_t>(object) * os::kGoldenRatio) >> (64 - std::countr_zero(kShards))];
  }

  // Calls `visit(list)` under its shard's lock, if the list or queue is known.
  template <class Visit>
  void with_list(Name name, Visit visit) {
    Shard& shard = shard_of(name);
    const std::lock_guard lock(shard.mutex);
    if (const auto known = shard.lists.find(name); known != shard.lists.end()) visit(known->second);
  }

  void forget(Name object);

 private:
  static constexpr std::size_t kShards = 256;
  std::array<Shard, kShards> shards_;
};

}  // namespace zeleak::tracking
