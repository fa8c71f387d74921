#include "simulator/schedule/queues.hpp"

#include <map>

#include "simulator/checks/missing_waits.hpp"

namespace zesim {
namespace {

struct SyclQueue {
  std::uint32_t barriers = 0;
  Clock all;
  Clock before_barrier;
};

using SyclQueues = std::map<std::uint64_t, SyclQueue>;

}  // namespace

Clock order_in_queue(const channel::Origin& origin) {
  if (origin.queue == 0) return {};
  auto& queues = immortal<SyclQueues>();
  if (!queues.contains(origin.queue)) {
    std::erase_if(queues, [](const auto& each) { return missing_waits().latest_unwaited_in(each.second.all) == 0; });
  }
  SyclQueue& queue = queues[origin.queue];
  if (std::exchange(queue.barriers, origin.barriers) != origin.barriers) queue.before_barrier = queue.all;
  return queue.before_barrier;
}

void add_to_queue(const channel::Origin& origin, const Clock& clock) {
  if (origin.queue == 0) return;
  immortal<SyclQueues>().try_emplace(origin.queue, SyclQueue{origin.barriers}).first->second.all |= clock;
}

}  // namespace zesim
