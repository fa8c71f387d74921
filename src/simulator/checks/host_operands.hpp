// A copy's ordinary host memory. Its pages cannot be protected, so its content tells whether the program has left it
// alone until the wait.
#pragma once

#include <string>
#include <vector>

#include "simulator/checks/footprint.hpp"

namespace zesim {

struct HostOperand {
  // The parts of a long operand that are looked after: its start and its end.
  static std::vector<Interval> parts_of(const Interval& whole);

  // Just before the copy. For a destination, `incoming` has the bytes that it gets only at the wait.
  explicit HostOperand(const Interval& its_bytes, std::string its_incoming = "");

  // Gives a destination its bytes. False, and nothing is written, if the memory has changed or gone.
  [[nodiscard]] bool settle() const;

  Interval bytes;
  std::string incoming;
  std::size_t hash;
};

}  // namespace zesim
