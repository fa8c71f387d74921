#include "ledger/read/relations.hpp"

#include <algorithm>
#include <utility>

namespace zeleak::ledger {
namespace {

class Relations {
 public:
  explicit Relations(std::vector<LiveObject>& objects) : objects_(objects), positions_(objects) {
    for (LiveObject& live : objects_) live.relation = live.object.relation();
  }

  void of_sycl_events() {
    for (LiveObject& live : objects_) {
      if (LiveObject* latest = at(live.object.get(Relation::latest_event), Kind::sycl_event)) latest->is_latest = true;
      const LiveObject* dependent = at(live.object.get(Relation::dependent), Kind::sycl_event);
      // Only the last link of a chain is of use, and groups would otherwise be as many as the chain is long.
      if (dependent != nullptr && at(dependent->object.get(Relation::dependent), Kind::sycl_event) == nullptr) {
        relate(live, Relation::dependent, dependent->link);
      }
    }
    for (LiveObject& live : objects_) {
      if (live.object.has_link_for_size()) live.object.bytes = 0;
    }
  }

  void of_pools() {
    std::vector<LiveObject*> blocks;
    std::vector<LiveObject*> reserves;
    for (LiveObject& live : objects_) {
      if (live.object.kind == Kind::pool_block) {
        if (const LiveObject* pool = at(std::exchange(live.object.parent, {}), Kind::pool)) {
          live.pool = pool->object.name;
        }
        blocks.push_back(&live);
      }
      if (const LiveObject* pool = at(live.object.get(Relation::reserve_of), Kind::pool)) {
        make_reserve(live, pool->object.name);
        reserves.push_back(&live);
      }
    }
    std::ranges::sort(blocks, {}, start_of);
    std::ranges::sort(reserves, {}, start_of);
    for (LiveObject* reserve : reserves) relate(*reserve, Relation::block, block_in(*reserve, blocks));

    for (LiveObject& mapping : objects_) {
      if (mapping.object.kind != Kind::virtual_mapping) continue;
      LiveObject* physical = at(std::exchange(mapping.object.related, {}), Kind::physical_memory);
      const LiveObject* range = reservation_around(mapping.object.value, reserves);
      if (range == nullptr) continue;
      make_reserve(mapping, range->reserve_of);
      relate(mapping, Relation::block, block_in(mapping, blocks));
      if (physical == nullptr) continue;
      if (LiveObject* wrapper = at(physical->object.get(Relation::made_for), Kind::sycl_physical_memory)) {
        physical = wrapper;
      }
      if (physical->is_reserve && !mapping.object.related) continue;
      make_reserve(*physical, range->reserve_of);
      relate(*physical, Relation::mapping, mapping.link);
    }
  }

 private:
  static std::uint64_t start_of(const LiveObject* live) { return live->object.value; }

  LiveObject* at(Link link, Kind kind) {
    const auto position = positions_.find(link);
    return position && objects_[*position].object.kind == kind ? &objects_[*position] : nullptr;
  }

  static void relate(LiveObject& live, Relation relation, Link other) {
    live.relation = relation;
    live.object.related = other;
  }

  static void make_reserve(LiveObject& live, Ref pool) {
    live.is_reserve = true;
    live.reserve_of = pool;
  }

  static const LiveObject* reservation_around(std::uint64_t address, const std::vector<LiveObject*>& reserves) {
    // Blocks inside it may be reserves too, and start later.
    auto before = std::ranges::upper_bound(reserves, address, {}, start_of);
    while (before != reserves.begin() && (*std::prev(before))->object.kind == Kind::pool_block) --before;
    if (before == reserves.begin()) return nullptr;
    const Object& range = (*--before)->object;
    return range.kind == Kind::virtual_reservation && address - range.value < range.bytes ? *before : nullptr;
  }

  // A live block that lies in the reserve, at least in part.
  static Link block_in(const LiveObject& reserve, const std::vector<LiveObject*>& blocks) {
    const Object& memory = reserve.object;
    auto block = std::ranges::lower_bound(blocks, memory.value, {}, start_of);
    // Only a mapping can be reached by a block that starts before it.
    if (memory.kind == Kind::virtual_mapping && block != blocks.begin()) {
      const LiveObject& earlier = **std::prev(block);
      if (memory.value - earlier.object.value < earlier.object.bytes) return earlier.link;
    }
    for (; block != blocks.end() && start_of(*block) - memory.value < memory.bytes; ++block) {
      // Of two blocks, the outer is the larger, or else the one that is a reserve. So none is ever inside itself.
      const bool is_inside =
          memory.kind != Kind::pool_block || (*block)->object.bytes < memory.bytes || !(*block)->is_reserve;
      if (is_inside) return (*block)->link;
    }
    return {};
  }

  std::vector<LiveObject>& objects_;
  Positions positions_;
};

}  // namespace

std::optional<std::size_t> Positions::find(Link link) {
  if (!link) return std::nullopt;
  if (link != last_link_) {  // siblings tend to lie together
    auto found = std::ranges::lower_bound(objects_, link.record, {}, [](const auto& live) { return live.link.record; });
    while (found != objects_.end() && found->link.record == link.record && found->link != link) ++found;
    const bool is_live = found != objects_.end() && found->link == link;
    last_position_ = is_live ? std::optional<std::size_t>(found - objects_.begin()) : std::nullopt;
    last_link_ = link;
  }
  return last_position_;
}

void work_out_relations(std::vector<LiveObject>& objects) {
  Relations relations(objects);
  relations.of_sycl_events();
  relations.of_pools();
}

}  // namespace zeleak::ledger
