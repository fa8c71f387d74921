// One intercepted call, from before it is forwarded until after it returns.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "api/catalogue.hpp"
#include "api/result.hpp"
#include "ledger/format.hpp"

namespace zeleak::tracking {

// A live object, as far as its users and children need to know it.
struct LiveHandle {
  ledger::Link link;
  ledger::Link parent;
  std::uint8_t device = ledger::kNoDevice;
};

// An object whose release is with the driver.
struct Retired {
  ledger::Link link;
  Kind kind{};
  std::uint64_t value = 0;
  std::uint64_t bytes = 0;
  ledger::Ref created_stack = 0;
  ledger::Ref tally = 0;
};

// Whether `holds(kind, value)` is true of each `handle` argument, and of each element of a `handles` argument.
template <class Predicate>
[[gnu::always_inline]] inline bool all_used_handles(const Function& row, const std::uint64_t* words, Predicate holds) {
  for (unsigned left = row.used_handles; left != 0; left &= left - 1) {
    const Argument& argument = row.arguments[std::countr_zero(left)];
    const std::uint64_t word = words[argument.word];
    if (word == 0) continue;
    if (argument.meaning == Meaning::handle) {
      if (!holds(argument.kind, word)) return false;
      continue;
    }
    const std::uint32_t count = arch::low_half(words[row.arguments[argument.count_arg].word]);
    for (const std::uint64_t handle : std::span(reinterpret_cast<const std::uint64_t*>(word), count)) {
      if (!holds(argument.kind, handle)) return false;
    }
  }
  return true;
}

struct Call {
  // An aggregate of this size would be cleared by `rep stos`, which costs more than the rest of a call.
  Call(std::uint64_t* arguments, const Function& function) : words(arguments), row(function) {}

  std::uint64_t* words;
  const Function& row;

  std::uint64_t returned = 0;   // the whole register: two functions return a handle
  bool fails = false;           // by the `fail` option
  bool nested_acquire = false;  // an acquire of the same family came and went inside this one

  // Of an acquire.
  LiveHandle parent;
  std::uint32_t room = 0;          // in the array of results
  std::uint64_t previous_out = 0;  // only for the calls that can fail and still yield their object
  std::uint64_t log = 0;           // the private slot
  std::uint64_t* callers_log = nullptr;

  // Of a release.
  Retired retired;
  std::vector<Retired> retired_mappings;
  ledger::Link released_late;  // the object, if an earlier release of it was taken to have come too late

  // Of a command: where it went on record.
  std::uint64_t first_command = 0;
  std::uint64_t last_command = 0;
  bool is_recorded = false;  // in a regular list
  bool is_synchronous = false;

  // Errors that were counted before forwarding, and that the result may yet disprove.
  std::vector<ledger::Error*> errors;

  template <class T>
  [[nodiscard]] T* pointer(Word word) const {
    return reinterpret_cast<T*>(words[word]);
  }
  // With no room on entry, a call only says how many there would be.
  [[nodiscard]] std::uint32_t results_in_array() const {
    return room == 0 ? 0 : std::min(room, *pointer<const std::uint32_t>(row.count));
  }
  // The handles that the call has written to its `out` argument, if it succeeded.
  [[nodiscard]] std::span<const std::uint64_t> results() const {
    const auto* out = pointer<const std::uint64_t>(row.subject);
    if (out == nullptr) return {};
    return {out, row.count == kNoWord ? 1 : results_in_array()};
  }
  [[nodiscard]] Result result() const { return result_in(returned); }
  [[nodiscard]] bool succeeded() const { return result() == Result::success; }
  [[nodiscard]] std::uintptr_t caller() const { return words[arch::kReturnAddressWord]; }
};

}  // namespace zeleak::tracking
