// A live allocation, and a pointer that a command has into it.
#pragma once

#include <cstdint>

#include "ledger/format.hpp"

namespace zeleak::tracking {

struct Allocation {
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;
  ledger::Link link;
  ledger::Link context;
  ledger::Ref stack = 0;
  FunctionId function{};
  Kind kind{};
};

struct Pointer {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;  // 0 for a kernel's argument
  bool in_any_context = false;
  Allocation allocation;
  bool may_be_unused = false;  // it may only mark the end of the allocation before
};

}  // namespace zeleak::tracking
