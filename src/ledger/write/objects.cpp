#include "ledger/write/objects.hpp"

#include <algorithm>
#include <bit>
#include <memory>

namespace zeleak::ledger {
namespace {

constexpr std::size_t kFirstBuckets = 64;
constexpr std::size_t kMostSparseBuckets = 4096;

constexpr Ref kRefsPerRecord = sizeof(Record) / kRefBytes;
constexpr std::uint32_t kRecordsPerBlock = kBlockRoom / sizeof(Record);
constexpr std::uint32_t kBatch = 51;
static_assert(kRecordsPerBlock % kBatch == 0);

// Among the records of one value, the one that a call most likely means.
constexpr int preference_for(State state) {
  switch (state) {
    case State::live:
      return 2;
    case State::retiring:
      return 1;
    default:
      return 0;
  }
}

}  // namespace

Objects::~Objects() {
  for (auto& family : families_) delete family.load();
}

[[gnu::noinline]] Objects::Family& Objects::add_family(Kind family) {
  auto fresh = std::make_unique<Family>();
  Family* first = nullptr;
  return families_[index_of(family)].compare_exchange_strong(first, fresh.get()) ? *fresh.release() : *first;
}

[[gnu::noinline]] void Objects::grow(Shard& shard) {
  // Reserved now, so that a release never has to allocate. The pages stay untouched until they are used.
  shard.history.reserve(kHistory);
  std::vector<Ref> old(std::max(shard.buckets.size() * 2, kFirstBuckets));
  old.swap(shard.buckets);
  shard.shift = static_cast<std::uint8_t>(64 - std::countr_zero(shard.buckets.size()));
  // Records with the same value must stay newest first. Moving each to the front of its new bucket reverses their
  // order, so each old chain is reversed beforehand.
  const auto move_first = [this](Ref& from, Ref& to) {
    const Ref moved = from;
    from = record(moved).next;
    record(moved).next = to;
    to = moved;
  };
  for (Ref chain : old) {
    Ref reversed = 0;
    while (chain != 0) move_first(chain, reversed);
    while (reversed != 0) move_first(reversed, bucket_for(shard, record(reversed).object.value));
  }
}

[[gnu::noinline]] void Objects::refill(Shard& shard) {
  const std::lock_guard lock(pool_mutex_);
  if (pool_.empty()) {
    // Room for every batch that exists, so that giving one back never has to allocate.
    pool_.reserve(std::bit_ceil(++blocks_of_records_ * (kRecordsPerBlock / kBatch)));
    const Ref block = region_.add_block(BlockType::records);
    shared(region_.at<BlockHeader>(block).used).store(kBlockRoom, std::memory_order_release);
    for (std::uint32_t i = kRecordsPerBlock; i > 0; --i) {
      const Ref ref = block + i * kRefsPerRecord;
      record(ref).next = i % kBatch == 0 ? 0 : ref + kRefsPerRecord;
      if (i % kBatch == 1) pool_.push_back(ref);
    }
  }
  shard.spare = pool_.back();
  shard.spare_count = kBatch;
  pool_.pop_back();
}

Objects::Place Objects::add_record(Shard& shard, std::uint64_t value) {
  // A small map is kept sparse, since each step along a chain waits for a load and is hard to predict.
  const std::size_t buckets = shard.buckets.size();
  if (shard.chained >= (buckets < kMostSparseBuckets ? buckets / 4 : buckets)) grow(shard);
  if (shard.spare == 0) refill(shard);
  const Place place{shard.spare, &record(shard.spare)};
  shard.spare = std::exchange(place.record->next, std::exchange(bucket_for(shard, value), place.ref));
  --shard.spare_count;
  ++shard.chained;
  return place;
}

void Objects::recycle(Shard& shard, Ref ref) {
  Record& freed = record(ref);
  Ref* place = &bucket_for(shard, freed.object.value);
  while (*place != ref) place = &record(*place).next;
  *place = freed.next;
  --shard.chained;
  version(ref).store(next_generation(version(ref).load(std::memory_order_relaxed)), std::memory_order_release);
  freed.next = std::exchange(shard.spare, ref);

  // A shard that has emptied gives records back, so that the ledger follows what is live as addresses move on.
  if (++shard.spare_count < 2 * kBatch) return;
  Ref last = ref;
  for (std::uint32_t i = 1; i < kBatch; ++i) last = record(last).next;
  shard.spare = std::exchange(record(last).next, 0);
  shard.spare_count -= kBatch;
  const std::lock_guard lock(pool_mutex_);
  pool_.push_back(ref);
}

inline Found Objects::best_record(Shard& shard, std::uint64_t value, Link parent) const {
  Ref best = 0;
  std::uint32_t best_version = 0;
  for (Ref ref = shard.buckets.empty() ? 0 : bucket_for(shard, value); ref != 0; ref = record(ref).next) {
    if (record(ref).object.value != value) continue;
    const std::uint32_t now = version(ref).load(std::memory_order_acquire);
    const bool wanted = state_of(now) == State::live && (!parent || record(ref).object.parent == parent);
    if (wanted || best == 0 || preference_for(state_of(now)) > preference_for(state_of(best_version))) {
      best = ref;
      best_version = now;
    }
    if (wanted) break;
  }
  if (best == 0) return {};
  Record& chosen = record(best);
  return {state_of(best_version),
          {best, with_state(best_version, State::live)},
          shared(chosen.extra).load(std::memory_order_relaxed),
          chosen.object};
}

Found Objects::find(Kind family, std::uint64_t value) {
  Shard& shard = shard_for(family, value);
  const std::lock_guard lock(shard.lock);
  return best_record(shard, value, {});
}

// The oldest entry goes, unless its record has been released again since, or is being released.
void Objects::add_to_history(Shard& shard, Link retired) {
  record(retired.record).is_in_history = 1;
  if (shard.history.size() < kHistory) return shard.history.push_back(retired);
  for (std::size_t tries = 0; tries <= 2 * kHistory; ++tries) {
    Link& oldest = shard.history[shard.next_in_history++ % kHistory];
    const std::uint32_t now = oldest ? version(oldest.record).load(std::memory_order_acquire) : 0;
    const bool is_later = with_state(now, State::live) != oldest.version;
    if (state_of(now) == State::retiring || (state_of(now) == State::dead && is_later)) {
      oldest.version = with_state(now, State::live);
      continue;
    }
    if (oldest) record(oldest.record).is_in_history = 0;
    if (state_of(now) == State::dead) recycle(shard, oldest.record);
    oldest = retired;
    return;
  }
  record(retired.record).is_in_history = 0;
}

Found Objects::retire(Kind family, std::uint64_t value, Link parent, Ref stack) {
  Shard& shard = shard_for(family, value);
  const std::lock_guard lock(shard.lock);
  const Found found = best_record(shard, value, parent);
  if (found.state != State::live) return found;
  const auto references = shared(record(found.link.record).extra);
  if (const std::uint32_t more = references.load(std::memory_order_relaxed); more != 0 && found.tally() == 0) {
    references.store(more - 1, std::memory_order_relaxed);
    return {};
  }
  begin_retiring(shard, record(found.link.record), found.link, stack);
  return found;
}

void Objects::retain(Kind family, std::uint64_t value) {
  amend(family, value, {}, [](Record& live) {
    const auto references = shared(live.extra);
    references.store(references.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  });
}

Ref Objects::destroyed_stack_of(Link link) const {
  const Ref stack = shared(record(link.record).extra).load(std::memory_order_acquire);
  return version(link.record).load(std::memory_order_acquire) == with_state(link.version, State::dead) ? stack : 0;
}

void Objects::forget(Kind family, std::uint64_t value) {
  Shard& shard = shard_for(family, value);
  const std::lock_guard lock(shard.lock);
  for (auto found = best_record(shard, value, {}); found.state == State::dead; found = best_record(shard, value, {})) {
    // Another shard may get the record next.
    const auto entry = std::ranges::find(shard.history, found.link.record, &Link::record);
    if (entry != shard.history.end()) *entry = {};
    record(found.link.record).is_in_history = 0;
    recycle(shard, found.link.record);
  }
}

void Objects::amend(std::uint64_t value, const std::function<void(Object&)>& change) {
  for (Kind family : kAllKinds) {
    if (family == Kind::pool || families_[index_of(family)].load(std::memory_order_acquire) == nullptr) continue;
    Shard& shard = shard_for(family, value);
    const std::lock_guard lock(shard.lock);
    const Found found = best_record(shard, value, {});
    if (found.state == State::live) change(record(found.link.record).object);
  }
}

void Objects::amend_all_by(std::uint32_t thread, const std::function<void(Object&)>& change) {
  for (const Kind family : kReportedKinds) {
    for_each_record(family, [&](Record& each, State state) {
      if (state == State::live && each.thread == thread) change(each.object);
    });
  }
}

void Objects::for_each_unreleased(Kind family, const std::function<void(const Object&, State)>& visit) {
  for_each_record(family, [&](const Record& each, State state) {
    if (state == State::live || state == State::retiring) visit(each.object, state);
  });
}

void Objects::for_each_record(Kind family, const std::function<void(Record&, State)>& visit) {
  Family* shards = families_[index_of(family)].load(std::memory_order_acquire);
  if (shards == nullptr) return;
  for (Shard& shard : *shards) {
    const std::lock_guard lock(shard.lock);
    for (Ref ref : shard.buckets) {
      for (; ref != 0; ref = record(ref).next) {
        visit(record(ref), state_of(version(ref).load(std::memory_order_acquire)));
      }
    }
  }
}

}  // namespace zeleak::ledger
