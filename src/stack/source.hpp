#pragma once

#include <cstdint>

#include "ledger/format.hpp"

namespace zeleak::stack {

// Where the rules get the stack of a call from. A test puts its own in place of the real one.
class Source {
 public:
  // The stack of the call with these words (arch/x86_64/calling_convention.hpp), which is under way on this thread.
  // 0 if it cannot be stored: the object must still go on record, or come off it.
  virtual ledger::Ref capture(const std::uint64_t* words) noexcept = 0;
  // From a signal's handler, which was given this ucontext_t.
  virtual ledger::Ref capture_interrupted(const void* /*context*/) { return 0; }
  // Whether that stack has only the modules of SYCL and of the system.
  virtual bool is_runtime_alone(const std::uint64_t* words) = 0;

 protected:
  ~Source() = default;
};

}  // namespace zeleak::stack
