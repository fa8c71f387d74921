// Checks the pointers that a command is given, against the allocations of the layer in which it is given.
//
// A pointer that is in no allocation may be any host memory, and a freed address is handed out again. So it is an error
// only if there is proof that the address is still nobody's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "api/commands.hpp"
#include "tracking/checks/checks.hpp"
#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

// The call that gives the command.
struct Submitter {
  FunctionId function;
  const std::uint64_t* words;
  ledger::Link context;  // of its layer; none if it is not known
};

// Not one that a runtime has made for itself. None unless it is live.
std::optional<Allocation> allocation_at(ThreadState& thread, Kind family, std::uint64_t address);

// Whether the address is in any live memory of Level Zero's, whoever has made it.
bool is_in_drivers_memory(LedgerWriter& writer, std::uint64_t address);

// Records at most one error about the memory that is accessed and one about kernels' arguments, and adds the pointers
// that are into live allocations to `used`. It takes a stack, so no lock may be held.
void check_pointers(ThreadState& thread, const Submitter& call, std::span<const Pointer> pointers,
                    std::vector<Pointer>& used);

// The memory that a command reads and writes. `argument` gives each of its arguments as a word.
template <class Argument>
std::array<Pointer, 2> pointers_of(const Command& command, Argument argument) {
  // ze_copy_region_t
  struct Region {
    std::uint32_t x, y, z, width, height, depth;
  };
  constexpr std::uint64_t kResultBytes = 32;
  const auto size_of = [&](const Access& access) -> std::uint64_t {
    switch (access.shape) {
      case Access::Shape::bytes:
        return argument(access.size);
      case Access::Shape::timestamp:
        return sizeof(std::uint64_t);
      case Access::Shape::results:
        return argument(access.pointer + 1U) != 0 ? 1 : kResultBytes * arch::low_half(argument(access.size));
      case Access::Shape::rows: {
        const std::uint64_t width = argument(access.size);
        const std::uint64_t height = argument(access.size + 1U);
        return width == 0 || height == 0 ? 0 : (height - 1) * argument(access.pointer + 1U) + width;
      }
      case Access::Shape::region: {
        const auto* region = reinterpret_cast<const Region*>(argument(access.pointer + 1U));
        if (region == nullptr || region->width == 0 || region->height == 0) return 0;
        const std::uint64_t slices = region->depth == 0 ? 0 : std::uint64_t{region->z} + region->depth - 1;
        const std::uint64_t rows = std::uint64_t{region->y} + region->height - 1;
        return slices * arch::low_half(argument(access.pointer + 3U)) +
               rows * arch::low_half(argument(access.pointer + 2U)) + region->x + region->width;
      }
      default:
        return 1;
    }
  };
  const bool is_copy = command.accesses[1].shape != Access::Shape::none;
  std::array<Pointer, 2> pointers{};
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    const Access& access = command.accesses[i];
    if (access.shape != Access::Shape::none) {
      pointers[i] = {argument(access.pointer), size_of(access), access.in_any_context};
      if (is_copy) pointers[i].operand = i == 0 ? ledger::Operand::destination : ledger::Operand::source;
    }
  }
  return pointers;
}

// For memory that the program must not use from now on. It comes before the release is settled.
void note_freed(ThreadState& thread, ledger::Link link);

}  // namespace zeleak::tracking
