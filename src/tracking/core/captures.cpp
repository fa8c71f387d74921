#include "tracking/core/captures.hpp"

namespace zeleak::tracking {

void Captures::begin(std::uint64_t list) {
  const std::lock_guard lock(mutex_);
  values_by_list_[on_record_as(Kind::command_list, list)].clear();
}

bool Captures::learn(std::uint64_t list, std::uint64_t graph) {
  const std::lock_guard lock(mutex_);
  const auto capture = values_by_list_.find(on_record_as(Kind::command_list, list));
  if (capture == values_by_list_.end()) return false;  // it has only joined another list's capture
  std::set<std::uint64_t>& values = capture->second;
  values.insert(graph);
  for (const std::uint64_t value : values) {
    const std::uint64_t original = on_record_as(Kind::graph, value);
    const ledger::Found found = objects_.find(Kind::graph, original);
    if (found.state != ledger::State::live) continue;
    for (const std::uint64_t alias : values) {
      if (alias == original) continue;
      objects_.forget(Kind::graph, alias);
      aliases_.add(Kind::graph, alias, original, found.link);
    }
    return true;
  }
  return false;
}

void Captures::end(std::uint64_t list) {
  const std::lock_guard lock(mutex_);
  values_by_list_.erase(on_record_as(Kind::command_list, list));
}

}  // namespace zeleak::tracking
