// The order that SYCL's queues promise, which the tracer knows. It needs the lock.
//
// An adapter may fail to pass it on: in SYCL 2025.3, a barrier holds back only one of the v2 adapter's four lists.
#pragma once

#include "channel.hpp"
#include "simulator/core/clock.hpp"

namespace zesim {

// What a command follows because of its queue. And then, once it has run, what later ones will.
Clock order_in_queue(const channel::Origin& origin);
void add_to_queue(const channel::Origin& origin, const Clock& clock);

}  // namespace zesim
