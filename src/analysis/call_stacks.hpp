#pragma once

#include <optional>

#include "ledger/read/snapshot.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak {

// The stack of a call of that function, if it is known, with names. The frame of zeleak.h's own function is left out.
inline Stack stack_of_call(std::optional<FunctionId> function, const ledger::StoredStack& frames,
                           const ledger::Snapshot& snapshot, Symbolizer& symbolizer) {
  Stack stack = symbolizer.resolve(frames, snapshot.modules, function ? name_of(*function) : "");
  if (!stack.empty() && stack.front().function.starts_with("zeleak_pool_")) stack.erase(stack.begin());
  symbolizer.quote(stack, snapshot.process);
  return stack;
}

}  // namespace zeleak
