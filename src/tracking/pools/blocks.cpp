#include "tracking/pools/blocks.hpp"

#include <algorithm>
#include <cstring>

namespace zeleak::tracking {
namespace {

using ledger::Link;
using ledger::Object;
using ledger::State;

void complain(Tracker& tracker, const PoolCall& call, FindingType type, ledger::Ref created = 0,
              ledger::Ref destroyed = 0) {
  tracker.count_error({.stack = tracker.stack_of(call.words),
                       .created_stack = created,
                       .destroyed_stack = destroyed,
                       .function = call.function,
                       .type = type,
                       .kind = Kind::pool_block});
}

[[gnu::noinline]] Pool& pool_named(Recorder& recorder, std::string_view name, FunctionId function) {
  Pools& pools = recorder.pools;
  const std::lock_guard lock(pools.mutex);
  if (const auto known = pools.by_name.find(name); known != pools.by_name.end()) return *known->second;
  auto pool = std::make_unique<Pool>();
  pool->name = name;
  const Object object{.value = reinterpret_cast<std::uintptr_t>(pool.get()),
                      .name = recorder.journal.text(name),
                      .function = function,
                      .kind = Kind::pool};
  pool->stored_name = object.name;
  pool->link = recorder.objects.insert(object, ledger::Objects::SameValue::is_another_object).link;
  Pool& made = *pool;
  pools.by_name.emplace(made.name, std::move(pool));
  pools.by_record.emplace(made.link.record, &made);
  return made;
}

[[gnu::always_inline]] inline Pool& pool_of(Tracker& tracker, const PoolCall& call) {
  if (call.pool == nullptr) complain(tracker, call, FindingType::null_block);
  const char* name = call.pool != nullptr ? call.pool : "";
  Pools::Recent& recent = tracker.recent_pools();
  Pool*& pool = recent[((reinterpret_cast<std::uintptr_t>(name) * os::kGoldenRatio) >> 32) % recent.size()];
  if (pool == nullptr || std::strcmp(pool->name.c_str(), name) != 0) {
    pool = &pool_named(tracker.recorder(), name, call.function);
  }
  return *pool;
}

using Entry = Stretches::value_type;

// The allocation or the reserved range of addresses that the program has made, and that holds this address.
ledger::Found memory_around(Recorder& recorder, std::uint64_t address) {
  for (const Kind family : {Kind::sycl_usm, Kind::memory}) {
    const auto start = recorder.ranges_of(family)->around(address, 1);
    if (!start) continue;
    const ledger::Found found = recorder.objects.find(family, *start);
    return found.object.by_runtime ? ledger::Found{} : found;
  }
  const auto mapping = recorder.ranges_of(Kind::virtual_mapping)->around(address, 1);
  if (!mapping) return {};
  std::uint64_t start = 0;
  recorder.objects.for_each_unreleased(Kind::virtual_reservation, [&](const Object& range, State /*state*/) {
    if (address - range.value < range.bytes) start = range.value;
  });
  ledger::Found range = recorder.objects.find(Kind::virtual_reservation, start);
  if (const Link physical = recorder.objects.find(Kind::virtual_mapping, *mapping).object.owner) {
    const std::uint64_t handle = recorder.objects.value_if_live(physical);
    range.object.device = recorder.objects.find(Kind::physical_memory, handle).object.device;
  }
  recorder.peaks.note_mapped_pool();
  return range;
}

// Null if the memory is in no pool's reserve.
Pool* pool_that_has(Recorder& recorder, const Object& memory) {
  const std::lock_guard lock(recorder.pools.mutex);
  const auto found = recorder.pools.by_record.find(memory.owner.record);
  return found != recorder.pools.by_record.end() && found->second->link == memory.owner ? found->second : nullptr;
}

// Makes the memory that a block lies in part of the pool's reserve, and returns its device. None if it is not traced.
[[gnu::noinline]] std::optional<std::uint8_t> add_to_reserve(Recorder& recorder, Pool& pool, std::uint64_t block) {
  ledger::Found memory = memory_around(recorder, block);
  // A pool may carve its blocks from a block of another pool, and so on. The bound is for pools that carve each
  // other's.
  constexpr int kDeepest = 8;
  for (int depth = 0; depth < kDeepest && memory.state == State::live; ++depth) {
    Pool* outer = pool_that_has(recorder, memory.object);
    if (outer == nullptr || outer == &pool) break;
    const std::lock_guard lock(outer->lock);
    const Entry* around = holder_of(outer->blocks.entries(), block);
    if (around == nullptr || !around->second.link) break;  // the two share an allocation
    memory.link = around->second.link;
    recorder.objects.amend(Kind::pool_block, around->first, memory.link,
                           [&](ledger::Record& record) { memory.object = record.object; });
  }
  if (memory.state != State::live) return std::nullopt;

  const Object& object = memory.object;
  recorder.objects.amend(family_of(object.kind), object.value, memory.link, [&](ledger::Record& record) {
    if (record.object.owner) return;
    record.object.owner = pool.link;
    const ledger::Ref tally = is_tallied(object.kind) ? ledger::shared(record.extra).load() : 0;
    if (tally != 0) ledger::shared(record.extra) = recorder.peaks.make_reserve(tally, object.bytes, pool.stored_name);
  });
  if (recorder.policy.follows_growth) recorder.trends.note_reserve(object);
  const std::lock_guard lock(pool.lock);
  if (pool.reserve.size() >= pool.sweep_at) {
    std::erase_if(pool.reserve, [&](const Entry& entry) { return recorder.objects.is_gone(entry.second.link); });
    pool.sweep_at = 2 * pool.reserve.size() + 1;
  }
  // What starts inside it has gone, and would hide it.
  pool.reserve.erase(pool.reserve.lower_bound(object.value), pool.reserve.lower_bound(object.value + object.bytes));
  pool.reserve.emplace(object.value, Stretch{object.bytes, memory.link, object.device});
  return object.device;
}

// The stack of a free serves only to explain a second one.
ledger::Ref stack_of_free(Tracker& tracker, const PoolCall& call) {
  return tracker.recorder().policy.check_uses ? tracker.stack_of(call.words) : 0;
}

// With its pool's lock held.
void release(Tracker& tracker, Link block, ledger::Ref stack) {
  const ledger::Ref tally = tracker.objects().retire_tallied(block, stack);
  tracker.retired_from(block, tracker.objects().retiring(block).object, tally);
  tracker.settle_as_released(block, Kind::pool_block);
}

[[gnu::noinline]] void complain_of_free(Tracker& tracker, const PoolCall& call, const Pool& pool, std::uint64_t block) {
  const ledger::Found found = tracker.objects().find(Kind::pool_block, block);
  if (found.state == State::dead && found.object.parent == pool.link) {
    complain(tracker, call, FindingType::double_destroy, found.object.stack, found.destroyed_stack());
  } else if (!tracker.recorder().policy.is_forked) {  // a child may free what it inherited
    complain(tracker, call, FindingType::unknown_handle);
  }
}

}  // namespace

void allocate_block(Tracker& tracker, const PoolCall& call, std::uint64_t block, std::uint64_t bytes) noexcept try {
  if (block == 0) return complain(tracker, call, FindingType::null_block);
  Pool& pool = pool_of(tracker, call);
  const ledger::Ref stack = tracker.stack_of(call.words);

  std::unique_lock lock(pool.lock);
  const Entry* reserve = holder_of(pool.reserve, block);
  std::optional<std::uint8_t> device;
  if (reserve != nullptr && tracker.objects().is_live(reserve->second.link)) {
    device = reserve->second.device;
  } else {
    lock.unlock();
    device = add_to_reserve(tracker.recorder(), pool, block);
    lock.lock();
  }

  const auto [link, overlapped] = pool.blocks.add(block, bytes);
  const Object object{.value = block,
                      .bytes = bytes,
                      .parent = pool.link,
                      .stack = stack,
                      .mark = tracker.latest_mark() & ledger::kMarkMask,
                      .function = call.function,
                      .kind = Kind::pool_block,
                      .device = device.value_or(ledger::kNoDevice)};
  const ledger::Ref other_stack = overlapped ? tracker.objects().created_stack_of(overlapped) : 0;
  link = tracker.insert(object, ledger::Objects::SameValue::is_another_object);
  tracker.tally(link, object, device ? ledger::Origin::program : ledger::Origin::unplaced, pool.stored_name);
  lock.unlock();
  if (overlapped) complain(tracker, call, FindingType::overlapping_block, other_stack);
} catch (const std::exception& error) {
  tracker.recorder().journal.note_gap(error);
}

void free_block(Tracker& tracker, const PoolCall& call, std::uint64_t block) noexcept try {
  if (block == 0) return complain(tracker, call, FindingType::null_block);
  Pool& pool = pool_of(tracker, call);
  const ledger::Ref stack = stack_of_free(tracker, call);
  {
    const std::lock_guard lock(pool.lock);
    if (const Link link = pool.blocks.remove(block)) return release(tracker, link, stack);
  }
  complain_of_free(tracker, call, pool, block);
} catch (const std::exception& error) {
  tracker.recorder().journal.note_gap(error);
}

void refuse_block(Tracker& tracker, const PoolCall& call, std::uint64_t bytes, std::uint8_t device) noexcept try {
  Recorder& recorder = tracker.recorder();
  Shortages::Pending& pending = tracker.shortages();
  if (pending.empty() && recorder.has_injected()) return;
  std::size_t first = pending.size();
  while (first != 0 && pending[first - 1].entry->site.kind != Kind::pool_block) --first;
  if (first != pending.size()) device = pending.back().entry->site.device;
  recorder.shortages.withdraw(pending, first);
  recorder.shortages.note_failure(
      pending,
      {tracker.stack_of(call.words), pool_of(tracker, call).stored_name, 0, call.function, Kind::pool_block, device},
      bytes);
} catch (const std::exception& error) {
  tracker.recorder().journal.note_gap(error);
}

void reset_pool(Tracker& tracker, const PoolCall& call) noexcept try {
  Pool& pool = pool_of(tracker, call);
  const ledger::Ref stack = stack_of_free(tracker, call);
  const std::lock_guard lock(pool.lock);
  for (const auto& [block, stretch] : pool.blocks.entries()) {
    if (stretch.link) release(tracker, stretch.link, stack);
  }
  pool.blocks.clear();
} catch (const std::exception& error) {
  tracker.recorder().journal.note_gap(error);
}

}  // namespace zeleak::tracking
