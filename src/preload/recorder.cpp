#include "preload/recorder.hpp"

#include <bit>

namespace zeleak::preload {

Recorder::Recorder(const std::optional<std::string>& path_prefix, const ledger::ProcessIdentity& process)
    : region(path_prefix ? ledger::Region(*path_prefix) : ledger::Region()),
      journal(region, process),
      objects(region),
      aliases(objects),
      modules_([this](std::string_view path, std::string_view id) { return journal.module_number(path, id); }) {}

ledger::Ref Recorder::intern_stack(std::span<const std::uintptr_t> frames) {
  std::vector<ledger::PackedFrame> packed;
  packed.reserve(frames.size());
  for (const stack::ModuleOffset& place : modules_.locate(frames)) {
    packed.push_back(std::uint64_t{place.module} << ledger::kFrameOffsetBits |
                     (place.offset & ledger::kFrameOffsetMask));
  }
  return journal.stack(packed);
}

ledger::Counters& Recorder::take_counters(const void* thread) {
  const std::lock_guard lock(counters_mutex_);
  if (idle_counters_.empty()) {
    idle_counters_.reserve(std::bit_ceil(thread_of_counters_.size() + 1));  // giving back must not allocate
    idle_counters_.push_back(&journal.new_counters());
  }
  ledger::Counters& counters = *idle_counters_.back();
  thread_of_counters_[&counters] = thread;
  idle_counters_.pop_back();
  return counters;
}

void Recorder::give_back(ledger::Counters& counters) noexcept {
  const std::lock_guard lock(counters_mutex_);
  idle_counters_.push_back(&counters);
}

}  // namespace zeleak::preload
