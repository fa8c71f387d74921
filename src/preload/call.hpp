// One intercepted call, from before it is forwarded until after it returns.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "api/catalogue.hpp"
#include "api/result.hpp"
#include "ledger/format.hpp"
#include "preload/routes.hpp"
#include "stack/unwind.hpp"

namespace zeleak::preload {

// A live object, as far as its users and children need to know it.
struct Known {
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
};

struct Call {
  std::uint64_t* words;
  const Function& row;
  Route route;
  void* target;

  std::uint64_t returned = 0;   // all of rax: two functions return a handle
  bool fails = false;           // by the `fail` option
  bool nested_acquire = false;  // an acquire of the same family came and went inside this one

  // Of an acquire.
  Known parent;
  std::uint32_t room = 0;          // in the array of results
  std::uint64_t previous_out = 0;  // only for the calls that can fail and still yield their object
  std::uint64_t log = 0;           // the private slot
  std::uint64_t* callers_log = nullptr;

  // Of a release.
  Retired retired;
  std::vector<Retired> retired_mappings;

  // Errors that were counted before forwarding, and that the result may yet disprove.
  std::vector<ledger::Fault*> faults;

  template <class T>
  [[nodiscard]] T* pointer(Word word) const {
    return reinterpret_cast<T*>(words[word]);
  }
  // With no room on entry, a call only says how many there would be.
  [[nodiscard]] std::uint32_t results_in_array() const {
    return room == 0 ? 0 : std::min(room, *pointer<const std::uint32_t>(row.count));
  }
  [[nodiscard]] Result result() const { return static_cast<Result>(static_cast<std::uint32_t>(returned)); }
  [[nodiscard]] bool succeeded() const { return result() == Result::success; }
  [[nodiscard]] std::uintptr_t caller() const { return words[kReturnAddressWord]; }
  [[nodiscard]] stack::Origin origin() const { return {words + kReturnAddressWord}; }
};

}  // namespace zeleak::preload
