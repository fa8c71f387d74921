// A command as the checks see it: the objects that it names, and the pointers that it has into allocations.
#pragma once

#include <cstdint>
#include <vector>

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
  ledger::Operand operand{};
  std::uint16_t argument = 0;
  std::uint64_t kernel = 0;  // of the command's layer, if the command is one
  Allocation allocation;
  bool may_be_unused = false;  // it may only mark the end of the allocation before
};

inline Pointer argument_of(std::uint64_t kernel, std::size_t index, std::uint64_t value) {
  return {.address = value,
          .operand = ledger::Operand::argument,
          .argument = static_cast<std::uint16_t>(index),
          .kernel = kernel};
}

// An object, by the family of its kind and its value.
enum class Name : std::uint64_t { none };
inline Name name_for(Kind kind, std::uint64_t value) {
  return value == 0 ? Name::none : Name{value ^ (std::uint64_t{index_of(family_of(kind))} << 48)};
}

// The call that has given the latest command of a thread, or freed memory, while the simulator checks accesses.
struct CommandOrigin {
  // What the simulator hands back.
  struct Token {
    ledger::Ref stack = 0;
    FunctionId function{};
    std::uint16_t must_have_waited = 0;  // of a free: nothing else waits for the work that uses the memory
  };

  Token token;
  channel::Origin order;           // but for its token
  bool is_open_sycl_call = false;  // so it also stands for the Level Zero calls that it is made of
  channel::Asker asker{};
  // The warning that the open call has got for freeing memory in flight. The simulator may know better.
  ledger::Error* warning = nullptr;
};

struct RecordedCommand {
  bool is_barrier = false;
  bool is_for_host = false;
  Name signal = Name::none;
  std::vector<Name> waits;
  std::vector<Name> names;
  std::vector<Pointer> pointers;

  void clear() {
    signal = Name::none;
    waits.clear();
    names.clear();
    pointers.clear();
  }
};

}  // namespace zeleak::tracking
