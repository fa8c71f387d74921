// The rules of ownership for the blocks of a program's own pools.
#pragma once

#include "tracking/core/thread_state.hpp"

namespace zeleak::tracking {

struct PoolCall {
  FunctionId function;
  const std::uint64_t* words;  // for its stack
  const char* pool;
};

// A bad call is a finding, and changes as little as it can. If one of these cannot record, it notes a gap.
void allocate_block(ThreadState& thread, const PoolCall& call, std::uint64_t block, std::uint64_t bytes) noexcept;
void free_block(ThreadState& thread, const PoolCall& call, std::uint64_t block) noexcept;
// The pool has found no room for a block. This takes the place of its failures to get more memory.
void refuse_block(ThreadState& thread, const PoolCall& call, std::uint64_t bytes, std::uint8_t device) noexcept;
void reset_pool(ThreadState& thread, const PoolCall& call) noexcept;

}  // namespace zeleak::tracking
