// What the command that is running does to memory, where missing waits are checked.
#pragma once

#include <string>
#include <utility>

#include "channel.hpp"
#include "simulator/checks/footprint.hpp"
#include "simulator/checks/host_operands.hpp"
#include "simulator/core/clock.hpp"
#include "simulator/spirv/sites.hpp"

namespace zesim {

// The host may poll so many bytes.
inline constexpr std::size_t kFlagBytes = 8;

// A run of adjacent accesses.
struct Touch {
  Interval bytes;
  Manner manner;
  // Of a write to memory that the host can read, the first few bytes that were there before.
  std::array<char, kFlagBytes> before{};
  // Of a kernel's, the first access.
  std::uint32_t size = 0;
  const spirv::Site* site = nullptr;
  std::uint64_t path = 0;
};

struct Effects {
  // Of the command that this thread is running, or null.
  static inline thread_local Effects* current = nullptr;

  channel::Origin origin;
  std::uint64_t submission = 0;  // its place among all that the program has submitted
  Clock clock;                   // what it is ordered after

  channel::By by = channel::By::copy;
  std::string kernel;
  const spirv::Sites* sites = nullptr;
  std::vector<Touch> touches;
  bool may_set_unseen_flag = false;
  std::vector<HostOperand> host_operands;
};

}  // namespace zesim
