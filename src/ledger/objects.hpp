// The live and lately released objects of a process: sharded hash maps, one for each family of kinds.
//
// The records are in the ledger and are chained through it. Only the bucket arrays are private, since a reader scans
// the records and never hashes. So a map can grow under a reader, or die half grown, and nothing is lost.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "ledger/format.hpp"
#include "ledger/region.hpp"
#include "os/spin_lock.hpp"

namespace zeleak::ledger {

// What was on record for a value. The state is `free` if nothing was.
struct Sighting {
  State state = State::free;
  Link link;
  Ref destroyed_stack = 0;
  Object object;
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

  enum class Twin : std::uint8_t { is_another_object, is_the_same_object };
  struct Insertion {
    bool created;
    bool replaced;  // a twin that the driver must have freed with its parent
    Kind replaced_kind;
  };
  // `twin` says what a live record with the same value is. Throws when the ledger cannot grow.
  Insertion insert(const Object& object, Twin twin);

  // Prefers a live object, then one that is retiring, then the latest released.
  [[nodiscard]] Sighting find(Kind family, std::uint64_t value);

  // As `find`, but of live twins it prefers the child of `parent`, and a live object becomes `retiring`. That comes
  // before the driver sees the release, because from then on another thread may be handed the same value.
  Sighting retire(Kind family, std::uint64_t value, Link parent, Ref stack);

  // Ends what `retire` began. Needs no lock: only the thread that retired a record changes it until this store.
  void settle(Link link, bool released) {
    version(link.record)
        .store(with_state(link.version, released ? State::dead : State::live), std::memory_order_release);
  }

  // Drops the memory of this value's releases: it now names an object that is not ours to track.
  void forget(Kind family, std::uint64_t value);

  // Calls `change` on each live object with this value, under its shard's lock.
  void amend(std::uint64_t value, const std::function<void(Object&)>& change);
  void for_each_live(Kind family, const std::function<void(const Object&)>& visit);

  // Both need no lock and write nothing, so threads that share a parent share no dirty cache line.
  [[nodiscard]] bool is_live(Link link) const {
    return version(link.record).load(std::memory_order_acquire) == link.version;
  }
  [[nodiscard]] bool is_gone(Link link) const {
    const std::uint32_t now = version(link.record).load(std::memory_order_acquire);
    return now != link.version && now != with_state(link.version, State::retiring);
  }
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
    std::vector<Link> history;  // a ring
  };
  using Family = std::array<Shard, kShards>;

  [[nodiscard]] Record& record(Ref ref) const { return region_.at<Record>(ref); }
  [[nodiscard]] std::atomic_ref<std::uint32_t> version(Ref ref) const { return shared(record(ref).version); }

  Shard& shard_for(Kind family, std::uint64_t value);
  Family& add_family(Kind family);
  static Ref& bucket_for(Shard& shard, std::uint64_t value);
  Sighting best_record(Shard& shard, std::uint64_t value, Link parent) const;
  void grow(Shard& shard);
  Ref take_record(Shard& shard);
  void refill(Shard& shard);
  void remember(Shard& shard, Link retired);
  void recycle(Shard& shard, Ref ref);

  Region& region_;
  std::array<std::atomic<Family*>, kKindCount> families_{};

  // Free records that no shard holds, in batches. Taken after a shard's lock.
  std::mutex pool_mutex_;
  std::vector<Ref> pool_;
};

}  // namespace zeleak::ledger
