// The live and lately released objects of a process: sharded hash maps, one for each family of kinds.
//
// The records are in the ledger and are chained through it. Only the bucket arrays are private, since a reader scans
// the records and never hashes. So a map can grow under a reader, or die half grown, and nothing is lost.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "ledger/format.hpp"
#include "ledger/write/region.hpp"
#include "os/hash.hpp"
#include "os/locks.hpp"

namespace zeleak::ledger {

// What was on record for a value. The state is `free` if nothing was.
struct Found {
  State state = State::free;
  Link link;
  Ref extra = 0;  // as in its record
  Object object;

  [[nodiscard]] Ref destroyed_stack() const { return state == State::live ? 0 : extra; }
  [[nodiscard]] Ref tally() const { return state == State::live && is_tallied(object.kind) ? extra : 0; }
};

class Objects {
 public:
  static constexpr std::size_t kShards = 64;
  // Each shard remembers this many releases, so a family remembers at least its latest kHistory.
  static constexpr std::size_t kHistory = 4096;

  explicit Objects(Region& region) : region_(region) {}
  Objects(const Objects&) = delete;
  Objects& operator=(const Objects&) = delete;
  ~Objects();

  enum class SameValue : std::uint8_t { is_another_object, is_the_same_object };
  struct Insertion {
    bool created;
    bool replaced;  // a live one with this value, which the driver must have freed with its parent
    Kind replaced_kind;
    Ref replaced_stack;
    Link link;
  };
  // `same_value` says what a live record with the same value is. Throws when the ledger cannot grow.
  Insertion insert(const Object& object, SameValue same_value, std::uint32_t thread = 0);

  // The same, but only if the newest object with this value has been released, whose record it then takes.
  bool insert_in_place(const Object& object, std::uint32_t thread) noexcept;

  // Prefers a live object, then one that is retiring, then the latest released.
  [[nodiscard]] Found find(Kind family, std::uint64_t value);

  // As `find`, but of several live ones it prefers the child of `parent`, and a live object becomes `retiring`. That
  // comes before the driver sees the release, because from then on another thread may be handed the same value.
  // If the object has more than one reference it only loses one, and nothing is found.
  Found retire(Kind family, std::uint64_t value, Link parent, Ref stack);
  void retain(Kind family, std::uint64_t value);

  // As `retire`, but only if the newest object with this value is live, of this very kind and under a live parent.
  Link retire_if_sound(Kind kind, std::uint64_t value, Ref stack) noexcept;
  // As `retire`, for a live object of a tallied kind that no other thread can release. Returns its tally.
  Ref retire_tallied(Link link, Ref stack);
  // Of an object that this thread is retiring.
  [[nodiscard]] Ref created_stack_of(Link link) const { return record(link.record).object.stack; }
  [[nodiscard]] const Record& retiring(Link link) const { return record(link.record); }

  // Of an object that a call of this thread uses. Only what never changes may be read.
  [[nodiscard]] const Object& object_in_use(Link link) const { return record(link.record).object; }
  // Of an object that the program has not been handed yet.
  void set_tally(Link link, Ref tally) { shared(record(link.record).extra).store(tally, std::memory_order_relaxed); }

  // Ends what `retire` began. Needs no lock: only the thread that retired a record changes it until this store.
  void settle(Link link, bool released, Ref tally = 0) {
    if (!released) set_tally(link, tally);
    version(link.record)
        .store(with_state(link.version, released ? State::dead : State::live), std::memory_order_release);
  }

  // Drops the memory of this value's releases: it now names an object that is not ours to track.
  void forget(Kind family, std::uint64_t value);

  // Calls `change` on each live object with this value, under its shard's lock.
  void amend(std::uint64_t value, const std::function<void(Object&)>& change);
  // Calls `change` with the record of a live object of one family, under its shard's lock: the one with this value, and
  // with this link if one is given. Says whether there is one.
  template <class Change>
  bool amend(Kind family, std::uint64_t value, Link link, Change change);
  // The same for each live object that this thread made.
  void amend_all_by(std::uint32_t thread, const std::function<void(Object&)>& change);
  // Those that are live or retiring, each under its shard's lock.
  void for_each_unreleased(Kind family, const std::function<void(const Object&, State)>& visit);

  // False if there was never an object of this family, nor a search for one.
  [[nodiscard]] bool has_had(Kind family) const {
    return families_[index_of(family)].load(std::memory_order_acquire) != nullptr;
  }
  // The parent of an object that is in use cannot go meanwhile, unless the program is wrong.
  [[nodiscard]] std::uint64_t value_if_live(Link link) const {
    return link && is_live(link) ? record(link.record).object.value : 0;
  }

  // Neither takes a lock.
  [[nodiscard, gnu::always_inline]] bool is_live(Link link) const {
    return version(link.record).load(std::memory_order_acquire) == link.version;
  }
  [[nodiscard]] bool is_gone(Link link) const {
    const std::uint32_t now = version(link.record).load(std::memory_order_acquire);
    return now != link.version && now != with_state(link.version, State::retiring);
  }
  // The word that equals `link.version` for as long as the object is live, for those who ask often. With no link, one
  // that always does.
  [[nodiscard]] std::uint32_t* version_word(Link link) { return link ? &record(link.record).version : &no_version_; }
  // 0 once its record holds another object.
  [[nodiscard]] Ref destroyed_stack_of(Link link) const;

 private:
  struct alignas(64) Shard {
    os::SpinLock lock;
    std::uint8_t shift = 0;     // 64 less the bits of a bucket's number
    std::uint32_t chained = 0;  // records in the buckets, released ones included
    Ref spare = 0;              // free list
    std::uint32_t spare_count = 0;
    std::uint32_t next_in_history = 0;
    std::vector<Ref> buckets;
    std::vector<Link> history;  // a ring, with each record that has been released at most once
  };
  using Family = std::array<Shard, kShards>;

  [[nodiscard]] Record& record(Ref ref) const { return blocks_.at<Record>(ref); }
  [[nodiscard]] std::atomic_ref<std::uint32_t> version(Ref ref) const { return shared(record(ref).version); }

  static Shard& shard_in(Family& shards, std::uint64_t value);
  Shard& shard_for(Kind family, std::uint64_t value);
  struct Place {
    Ref ref = 0;
    Record* record = nullptr;
  };
  [[nodiscard]] Place newest_record(Ref chain, std::uint64_t value) const;
  Place add_record(Shard& shard, std::uint64_t value);
  [[nodiscard]] bool is_replaced(const Object& old) const;
  static std::uint32_t publish(Record& target, const Object& object, std::uint32_t thread);
  Family& add_family(Kind family);
  static Ref& bucket_for(Shard& shard, std::uint64_t value);
  Found best_record(Shard& shard, std::uint64_t value, Link parent) const;
  void for_each_record(Kind family, const std::function<void(Record&, State)>& visit);
  void grow(Shard& shard);
  void refill(Shard& shard);
  void begin_retiring(Shard& shard, Record& retiring, Link link, Ref stack);
  void add_to_history(Shard& shard, Link retired);
  void recycle(Shard& shard, Ref ref);

  Region& region_;
  const Blocks blocks_ = region_.blocks();
  std::uint32_t no_version_ = Link{}.version;
  std::array<std::atomic<Family*>, kKindCount> families_{};

  // Free records that no shard holds, in batches. Taken after a shard's lock.
  os::Mutex pool_mutex_;
  std::vector<Ref> pool_;
  std::size_t blocks_of_records_ = 0;
};

// What follows is on the path of every create and release, and is here so that it is inlined there.

inline Objects::Shard& Objects::shard_in(Family& shards, std::uint64_t value) {
  // Allocators give each thread its own stretch of addresses, so sharding by stretch keeps threads apart.
  constexpr int kStretchBits = 20;
  return shards[((value >> kStretchBits) * os::kGoldenRatio) >> (64 - std::countr_zero(kShards))];
}

inline Objects::Shard& Objects::shard_for(Kind family, std::uint64_t value) {
  Family* shards = families_[index_of(family)].load(std::memory_order_acquire);
  if (shards == nullptr) [[unlikely]] {
    shards = &add_family(family);
  }
  return shard_in(*shards, value);
}

inline Ref& Objects::bucket_for(Shard& shard, std::uint64_t value) {
  return shard.buckets[(value * os::kGoldenRatio) >> shard.shift];
}

inline Objects::Place Objects::newest_record(Ref chain, std::uint64_t value) const {
  for (; chain != 0; chain = record(chain).next) {
    if (Record& each = record(chain); each.object.value == value) return {chain, &each};
  }
  return {};
}

inline bool Objects::is_replaced(const Object& old) const {
  return old.parent && is_gone(old.parent) && old.bytes == 0 && !is_tallied(old.kind);
}

[[gnu::always_inline]] inline Objects::Insertion Objects::insert(const Object& object, SameValue same_value,
                                                                 std::uint32_t thread) {
  Shard& shard = shard_for(family_of(object.kind), object.value);
  const std::lock_guard lock(shard.lock);
  Insertion insertion{.created = true, .replaced = false, .replaced_kind = {}, .replaced_stack = 0, .link = {}};

  // Only the newest record of a value is looked at, which keeps this quick however many there are.
  Place place = shard.chained == 0 ? Place{} : newest_record(bucket_for(shard, object.value), object.value);
  const State state =
      place.ref == 0 ? State::free : state_of(shared(place.record->version).load(std::memory_order_acquire));
  if (state == State::live) [[unlikely]] {
    const Object& old = place.record->object;
    insertion.replaced = is_replaced(old);
    insertion.replaced_kind = old.kind;
    insertion.replaced_stack = old.stack;
    if (!insertion.replaced && same_value == SameValue::is_the_same_object) return {};
  }
  if (state != State::dead && !insertion.replaced) place = add_record(shard, object.value);
  insertion.link = {place.ref, publish(*place.record, object, thread)};
  return insertion;
}

[[gnu::always_inline]] inline bool Objects::insert_in_place(const Object& object, std::uint32_t thread) noexcept {
  Family* shards = families_[index_of(family_of(object.kind))].load(std::memory_order_acquire);
  if (shards == nullptr) return false;
  Shard& shard = shard_in(*shards, object.value);
  const std::lock_guard lock(shard.lock);
  Record* newest = shard.chained == 0 ? nullptr : newest_record(bucket_for(shard, object.value), object.value).record;
  if (newest == nullptr || state_of(shared(newest->version).load(std::memory_order_acquire)) != State::dead) {
    return false;
  }
  publish(*newest, object, thread);
  return true;
}

// Returns the new version.
[[gnu::always_inline]] inline std::uint32_t Objects::publish(Record& target, const Object& object,
                                                             std::uint32_t thread) {
  // A reader takes a record only if it finds it live and the same twice over, so the version must change before the
  // fields do. The fence holds the compiler to that order, and x86-64 keeps stores in order.
  const std::uint32_t generation = next_generation(shared(target.version).load(std::memory_order_relaxed));
  shared(target.version).store(generation, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  // Field by field: a copy of the whole goes through the stack, where wide loads stall on the narrow stores.
  Object& to = target.object;
  std::tie(to.value, to.bytes, to.parent, to.related, to.stack, to.name, to.function, to.kind, to.device) =
      std::tie(object.value, object.bytes, object.parent, object.related, object.stack, object.name, object.function,
               object.kind, object.device);
  to.mark = object.mark;
  to.ignored = object.ignored;
  to.by_runtime = object.by_runtime;
  to.with_scratch = object.with_scratch;
  to.awaited_by_runtime = object.awaited_by_runtime;
  to.in_order = object.in_order;
  target.thread = thread & (UINT32_MAX >> 1);
  shared(target.extra).store(0, std::memory_order_release);
  shared(target.version).store(with_state(generation, State::live), std::memory_order_release);
  return with_state(generation, State::live);
}

template <class Change>
bool Objects::amend(Kind family, std::uint64_t value, Link link, Change change) {
  Shard& shard = shard_for(family, value);
  const std::lock_guard lock(shard.lock);
  const Ref ref = link || shard.chained == 0 ? link.record : newest_record(bucket_for(shard, value), value).ref;
  if (ref == 0) return false;
  const std::uint32_t now = version(ref).load(std::memory_order_acquire);
  if (link ? now != link.version : state_of(now) != State::live) return false;
  change(record(ref));
  return true;
}

[[gnu::always_inline]] inline void Objects::begin_retiring(Shard& shard, Record& retiring, Link link, Ref stack) {
  // Release order, so that `destroyed_stack_of` cannot see this stack and still an earlier version.
  shared(retiring.extra).store(stack, std::memory_order_release);
  shared(retiring.version).store(with_state(link.version, State::retiring), std::memory_order_release);
  if (retiring.is_in_history == 0) add_to_history(shard, link);
}

[[gnu::always_inline]] inline Link Objects::retire_if_sound(Kind kind, std::uint64_t value, Ref stack) noexcept {
  Family* shards = families_[index_of(family_of(kind))].load(std::memory_order_acquire);
  if (shards == nullptr) return {};
  Shard& shard = shard_in(*shards, value);
  const std::lock_guard lock(shard.lock);
  const auto [ref, found] = shard.chained == 0 ? Place{} : newest_record(bucket_for(shard, value), value);
  if (ref == 0) return {};
  const Link link{ref, shared(found->version).load(std::memory_order_acquire)};
  const Object& object = found->object;
  if (state_of(link.version) != State::live || object.kind != kind || (object.parent && !is_live(object.parent))) {
    return {};
  }
  begin_retiring(shard, *found, link, stack);
  return link;
}

inline Ref Objects::retire_tallied(Link link, Ref stack) {
  Record& live = record(link.record);
  Shard& shard = shard_for(family_of(live.object.kind), live.object.value);
  const std::lock_guard lock(shard.lock);
  const Ref tally = shared(live.extra).load(std::memory_order_relaxed);
  begin_retiring(shard, live, link, stack);
  return tally;
}

}  // namespace zeleak::ledger
