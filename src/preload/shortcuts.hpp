// The commonest calls, in a fraction of the instructions: a plain row (api/row.hpp) on a thread that has started,
// about which there is nothing to say. A shortcut does what lifetime.cpp would, or declines before it has changed
// anything. None of these changes errno.
#pragma once

#include <cstdint>
#include "preload/thread.hpp"

namespace zeleak::preload {

// As Thread::vouch_for, after looking the value up if need be. An object that was never seen is in good order too.
const Known* look_up_in_good_order(Thread& thread, Kind family, std::uint64_t value) noexcept;

inline const Known* in_good_order(Thread& thread, Kind family, std::uint64_t value) noexcept {
  const Known* known = thread.vouch_for(family, value);
  return known != nullptr ? known : look_up_in_good_order(thread, family, value);
}

// After a successful create.
void record_plain_acquire(Thread& thread, const Function& row, const std::uint64_t* words,
                          const Known& parent) noexcept;

// Before a release. No link if it declines.
ledger::Link retire_for_plain_release(Thread& thread, const Function& row, const std::uint64_t* words) noexcept;

// After that release has succeeded.
inline void settle_plain_release(Thread& thread, const Function& row, ledger::Link retired) noexcept {
  thread.objects().settle(retired, true);
  ++thread.counters().calls[index_of(id_of(row))];
  ++thread.counters().destroyed[index_of(row.kind)];
}

}  // namespace zeleak::preload
