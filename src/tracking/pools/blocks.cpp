#include "tracking/pools/blocks.hpp"

#include <algorithm>
#include <cstring>

#include "tracking/pools/pools.hpp"

namespace zeleak::tracking {
namespace {

using ledger::Link;
using ledger::Object;
using ledger::Relation;
using ledger::State;

void complain(ThreadState& thread, const PoolCall& call, FindingType type, ledger::Ref created = 0,
              ledger::Ref destroyed = 0) {
  thread.count_error({.stack = thread.stack_of(call.words),
                      .created_stack = created,
                      .destroyed_stack = destroyed,
                      .function = call.function,
                      .type = type,
                      .kind = Kind::pool_block});
}

[[gnu::noinline]] Pool& pool_named(LedgerWriter& writer, std::string_view name, FunctionId function) {
  Pools& pools = writer.pools;
  const std::lock_guard lock(pools.mutex);
  if (const auto known = pools.by_name.find(name); known != pools.by_name.end()) return *known->second;
  auto pool = std::make_unique<Pool>();
  pool->name = name;
  const Object object{.value = reinterpret_cast<std::uintptr_t>(pool.get()),
                      .name = writer.journal.text(name),
                      .function = function,
                      .kind = Kind::pool};
  pool->stored_name = object.name;
  pool->link = writer.objects.insert(object, ledger::Objects::SameValue::is_another_object).link;
  Pool& made = *pool;
  pools.by_name.emplace(made.name, std::move(pool));
  pools.by_record.emplace(made.link.record, &made);
  return made;
}

[[gnu::always_inline]] inline Pool& pool_of(ThreadState& thread, const PoolCall& call) {
  if (call.pool == nullptr) complain(thread, call, FindingType::null_block);
  const char* name = call.pool != nullptr ? call.pool : "";
  RecentPools& recent = thread.recent_pools();
  Pool*& pool = recent[((reinterpret_cast<std::uintptr_t>(name) * os::kGoldenRatio) >> 32) % recent.size()];
  if (pool == nullptr || std::strcmp(pool->name.c_str(), name) != 0) {
    pool = &pool_named(thread.writer(), name, call.function);
  }
  return *pool;
}

using Entry = Intervals::value_type;

// The allocation or the reserved range of addresses that the program has made, and that holds this address.
ledger::Found memory_around(LedgerWriter& writer, std::uint64_t address) {
  for (const Kind family : {Kind::sycl_usm, Kind::memory}) {
    const auto start = writer.ranges_of(family)->around(address, 1);
    if (!start) continue;
    const ledger::Found found = writer.objects.find(family, *start);
    return found.object.by_runtime ? ledger::Found{} : found;
  }
  const auto mapping = writer.ranges_of(Kind::virtual_mapping)->around(address, 1);
  if (!mapping) return {};
  std::uint64_t start = 0;
  writer.objects.for_each_unreleased(Kind::virtual_reservation, [&](const Object& range, State /*state*/) {
    if (address - range.value < range.bytes) start = range.value;
  });
  ledger::Found range = writer.objects.find(Kind::virtual_reservation, start);
  if (const Link physical =
          writer.objects.find(Kind::virtual_mapping, *mapping).object.get(Relation::physical_memory)) {
    const std::uint64_t handle = writer.objects.value_if_live(physical);
    range.object.device = writer.objects.find(Kind::physical_memory, handle).object.device;
  }
  writer.peaks.note_mapped_pool();
  return range;
}

// Null if the memory is in no pool's reserve.
Pool* pool_that_has(LedgerWriter& writer, const Object& memory) {
  const std::lock_guard lock(writer.pools.mutex);
  const Link pool = memory.get(Relation::reserve_of);
  const auto found = writer.pools.by_record.find(pool.record);
  return found != writer.pools.by_record.end() && found->second->link == pool ? found->second : nullptr;
}

// Makes the memory that a block lies in part of the pool's reserve, and returns its device. None if it is not traced.
[[gnu::noinline]] std::optional<std::uint8_t> add_to_reserve(LedgerWriter& writer, Pool& pool, std::uint64_t block) {
  ledger::Found memory = memory_around(writer, block);
  // A pool may carve its blocks from a block of another pool, and so on. The bound is for pools that carve each
  // other's.
  constexpr int kDeepest = 8;
  for (int depth = 0; depth < kDeepest && memory.state == State::live; ++depth) {
    Pool* outer = pool_that_has(writer, memory.object);
    if (outer == nullptr || outer == &pool) break;
    const std::lock_guard lock(outer->lock);
    const Entry* around = holder_of(outer->blocks.entries(), block);
    if (around == nullptr || !around->second.link) break;  // the two share an allocation
    memory.link = around->second.link;
    writer.objects.amend(Kind::pool_block, around->first, memory.link,
                         [&](ledger::Record& record) { memory.object = record.object; });
  }
  if (memory.state != State::live) return std::nullopt;

  const Object& object = memory.object;
  writer.objects.amend(family_of(object.kind), object.value, memory.link, [&](ledger::Record& record) {
    if (record.object.related) return;
    record.object.set(Relation::reserve_of, pool.link);
    const ledger::Ref tally = is_tallied(object.kind) ? ledger::shared(record.extra).load() : 0;
    if (tally != 0) ledger::shared(record.extra) = writer.peaks.make_reserve(tally, object.bytes, pool.stored_name);
  });
  if (writer.policy.follows_growth) writer.trends.note_reserve(object);
  const std::lock_guard lock(pool.lock);
  pool.sweeper.sweep_if_due(pool.reserve,
                            [&](const Entry& entry) { return writer.objects.is_gone(entry.second.link); });
  // What starts inside it has gone, and would hide it.
  pool.reserve.erase(pool.reserve.lower_bound(object.value), pool.reserve.lower_bound(object.value + object.bytes));
  pool.reserve.emplace(object.value, Interval{object.bytes, memory.link, object.device});
  return object.device;
}

// The stack of a free serves only to explain a second one.
ledger::Ref stack_of_free(ThreadState& thread, const PoolCall& call) {
  return thread.writer().policy.check_uses ? thread.stack_of(call.words) : 0;
}

// These two need the pool's lock. The count tells a pool that caches from one that only ever takes more.
void count_block_in(const Entry& reserve, Pool& pool, ledger::Objects& objects) {
  if (reserve.second.live_blocks++ != 0 || ++pool.reserves_in_use <= pool.most_reserves_in_use) return;
  pool.most_reserves_in_use = pool.reserves_in_use;
  objects.amend(Kind::pool, reinterpret_cast<std::uintptr_t>(&pool), pool.link,
                [&](ledger::Record& own) { own.object.bytes = pool.most_reserves_in_use; });
}

void release(ThreadState& thread, Pool& pool, Link block, ledger::Ref stack) {
  const ledger::Ref tally = thread.objects().retire_tallied(block, stack);
  const Object& object = thread.objects().retiring(block).object;
  const Entry* reserve = holder_of(pool.reserve, object.value);
  if (reserve != nullptr && reserve->second.live_blocks != 0 && --reserve->second.live_blocks == 0) {
    --pool.reserves_in_use;
  }
  thread.retired_from(block, object, tally);
  thread.settle_as_released(block, Kind::pool_block);
}

[[gnu::noinline]] void complain_of_free(ThreadState& thread, const PoolCall& call, const Pool& pool,
                                        std::uint64_t block) {
  const ledger::Found found = thread.objects().find(Kind::pool_block, block);
  if (found.state == State::dead && found.object.parent == pool.link) {
    complain(thread, call, FindingType::double_destroy, found.object.stack, found.destroyed_stack());
  } else if (!thread.writer().policy.is_forked) {  // a child may free what it inherited
    complain(thread, call, FindingType::unknown_handle);
  }
}

}  // namespace

void allocate_block(ThreadState& thread, const PoolCall& call, std::uint64_t block, std::uint64_t bytes) noexcept try {
  if (block == 0) return complain(thread, call, FindingType::null_block);
  Pool& pool = pool_of(thread, call);
  const ledger::Ref stack = thread.stack_of(call.words);

  const ledger::Ref label = thread.label().for_object(stack);
  std::unique_lock lock(pool.lock);
  const Entry* reserve = holder_of(pool.reserve, block);
  std::optional<std::uint8_t> device;
  if (reserve != nullptr && thread.objects().is_live(reserve->second.link)) {
    device = reserve->second.device;
  } else {
    lock.unlock();
    device = add_to_reserve(thread.writer(), pool, block);
    lock.lock();
    reserve = device ? holder_of(pool.reserve, block) : nullptr;
  }
  if (reserve != nullptr) count_block_in(*reserve, pool, thread.objects());

  const auto [link, overlapped] = pool.blocks.add(block, bytes);
  const Object object{.value = block,
                      .bytes = bytes,
                      .parent = pool.link,
                      .stack = stack,
                      .name = label,
                      .mark = thread.latest_mark() & ledger::kMarkMask,
                      .function = call.function,
                      .kind = Kind::pool_block,
                      .device = device.value_or(ledger::kNoDevice)};
  const ledger::Ref other_stack = overlapped ? thread.objects().created_stack_of(overlapped) : 0;
  link = thread.insert(object, ledger::Objects::SameValue::is_another_object);
  thread.tally(link, object, device ? ledger::MemoryRole::program : ledger::MemoryRole::unplaced, pool.stored_name);
  lock.unlock();
  if (overlapped) complain(thread, call, FindingType::overlapping_block, other_stack);
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

void free_block(ThreadState& thread, const PoolCall& call, std::uint64_t block) noexcept try {
  if (block == 0) return complain(thread, call, FindingType::null_block);
  Pool& pool = pool_of(thread, call);
  const ledger::Ref stack = stack_of_free(thread, call);
  {
    const std::lock_guard lock(pool.lock);
    if (const Link link = pool.blocks.remove(block)) return release(thread, pool, link, stack);
  }
  complain_of_free(thread, call, pool, block);
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

void refuse_block(ThreadState& thread, const PoolCall& call, std::uint64_t bytes, std::uint8_t device) noexcept try {
  LedgerWriter& writer = thread.writer();
  FailedAllocations::Pending& pending = thread.failed_allocations();
  if (pending.empty() && writer.has_injected()) return;
  std::size_t first = pending.size();
  while (first != 0 && pending[first - 1].entry->site.kind != Kind::pool_block) --first;
  if (first != pending.size()) device = pending.back().entry->site.device;
  writer.failed_allocations.withdraw(pending, first);
  thread.count_failed_allocation(
      {thread.stack_of(call.words), pool_of(thread, call).stored_name, 0, call.function, Kind::pool_block, device},
      bytes);
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

void reset_pool(ThreadState& thread, const PoolCall& call) noexcept try {
  Pool& pool = pool_of(thread, call);
  const ledger::Ref stack = stack_of_free(thread, call);
  const std::lock_guard lock(pool.lock);
  for (const auto& [block, interval] : pool.blocks.entries()) {
    if (interval.link) release(thread, pool, interval.link, stack);
  }
  pool.blocks.clear();
} catch (const std::exception& error) {
  thread.writer().journal.note_gap(error);
}

}  // namespace zeleak::tracking
