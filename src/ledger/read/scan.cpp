#include "ledger/read/scan.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

namespace zeleak::ledger {
namespace {

using LiveCounts = std::array<std::int64_t, kKindCount>;

std::pair<Ref, std::uint32_t> order_of(const LiveObject& live) { return {live.link.record, live.link.version}; }

// The median of several readings, because the reader may be descheduled in the middle of one.
LiveCounts live_by_counters(BlockReader& reader) {
  constexpr std::size_t kReadings = 5;
  std::array<std::array<std::int64_t, kReadings>, kKindCount> readings{};
  for (std::size_t reading = 0; reading < kReadings; ++reading) {
    const Counters counters = sum_counters(reader);
    for (std::size_t kind = 0; kind < kKindCount; ++kind) {
      readings[kind][reading] = static_cast<std::int64_t>(counters.created[kind] - counters.destroyed[kind]);
    }
  }
  LiveCounts live{};
  for (std::size_t kind = 0; kind < kKindCount; ++kind) {
    std::ranges::sort(readings[kind]);
    live[kind] = readings[kind][kReadings / 2];
  }
  return live;
}

class RecordScanner {
 public:
  explicit RecordScanner(BlockReader& reader) : reader_(reader) {}

  // The live records of a block, each of which may be torn.
  std::vector<LiveObject> read_live(std::size_t index) {
    reader_.read(index, *block_);
    std::vector<LiveObject> live;
    for (std::size_t i = 0; i < block_->count<Record>(); ++i) {
      const auto record = block_->entry<Record>(i);
      if (state_of(record.version) != State::live) continue;
      const std::size_t offset = index * kBlockBytes + sizeof(BlockHeader) + i * sizeof(Record);
      live.push_back({{static_cast<Ref>(offset / kRefBytes), record.version}, record.object});
    }
    return live;
  }

  // Those of `earlier` that are still the same, and so were not torn. Says whether that is all there is to the block.
  bool confirm(std::size_t index, std::vector<LiveObject>& earlier) {
    const std::vector<LiveObject> now = read_live(index);
    auto same = now.begin();
    const std::size_t dropped = std::erase_if(earlier, [&](const LiveObject& live) {
      while (same != now.end() && same->link.record < live.link.record) ++same;
      if (same == now.end() || same->link != live.link) return true;
      // These may change at any time, which makes it no other object.
      Object amended = same->object;
      amended.name = live.object.name;
      amended.ignored = live.object.ignored;
      amended.related = live.object.related;
      amended.by_runtime = live.object.by_runtime;
      amended.with_scratch = live.object.with_scratch;
      amended.awaited_by_runtime = live.object.awaited_by_runtime;
      if (amended.has_link_for_size() || amended.kind == Kind::pool) amended.bytes = live.object.bytes;
      return amended != live.object;
    });
    for (const LiveObject& live : earlier) {
      if (index_of(live.object.kind) >= kKindCount || index_of(live.object.function) >= kFunctionCount) {
        throw_damaged("an object of no known kind");
      }
    }
    return dropped == 0 && earlier.size() == now.size();
  }

 private:
  BlockReader& reader_;
  std::unique_ptr<Block> block_ = std::make_unique<Block>();
};

// Adds objects from the blocks that are in flux, until no kind is short of its count.
void top_up(Scan& scan, RecordScanner& scanner, const std::vector<std::size_t>& busy_blocks, LiveCounts missing) {
  constexpr int kRounds = 16;
  for (const LiveObject& live : scan.objects) --missing[index_of(live.object.kind)];
  const auto is_short = [&] { return std::ranges::any_of(missing, [](std::int64_t count) { return count > 0; }); };

  std::vector<LiveObject> added;
  std::set<std::pair<Ref, std::uint32_t>> seen;
  for (int round = 0; round < kRounds && is_short(); ++round) {
    for (std::size_t index : busy_blocks) {
      std::vector<LiveObject> candidates = scanner.read_live(index);
      scanner.confirm(index, candidates);
      for (const LiveObject& live : candidates) {
        std::int64_t& room = missing[index_of(live.object.kind)];
        if (room <= 0 || std::ranges::binary_search(scan.objects, order_of(live), {}, order_of)) continue;
        if (!seen.insert(order_of(live)).second) continue;
        added.push_back(live);
        --room;
      }
    }
  }
  scan.objects.insert(scan.objects.end(), added.begin(), added.end());
  if (!added.empty()) std::ranges::sort(scan.objects, {}, order_of);
}

}  // namespace

Counters sum_counters(BlockReader& reader) {
  const auto add = [](auto& sum, const auto& more) { std::ranges::transform(sum, more, sum.begin(), std::plus()); };
  Counters sum{};
  for (const Counters& thread : reader.entries<Counters>(BlockType::counters)) {
    sum.clock = {sum.clock.creates + thread.clock.creates, sum.clock.commands + thread.clock.commands,
                 sum.clock.releases + thread.clock.releases};
    add(sum.created, thread.created);
    add(sum.destroyed, thread.destroyed);
    add(sum.calls, thread.calls);
    add(sum.logs, thread.logs);
  }
  return sum;
}

Scan scan_live_objects(BlockReader& reader) {
  RecordScanner scanner(reader);
  std::vector<std::vector<LiveObject>> by_block;
  std::size_t total = 0;
  for (std::size_t index : reader.blocks_of(BlockType::records)) {
    total += by_block.emplace_back(scanner.read_live(index)).size();
  }

  // What both passes find was all live at once, at this moment between them.
  const LiveCounts live = live_by_counters(reader);

  Scan scan;
  scan.objects.reserve(total);
  const std::vector<std::size_t> blocks = reader.blocks_of(BlockType::records);
  by_block.resize(blocks.size());
  std::vector<std::size_t> busy_blocks;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    std::vector<LiveObject> steady = std::move(by_block[i]);
    if (!scanner.confirm(blocks[i], steady)) busy_blocks.push_back(blocks[i]);
    scan.objects.insert(scan.objects.end(), steady.begin(), steady.end());
  }
  top_up(scan, scanner, busy_blocks, live);

  // Read last, so that they count every object above as created.
  scan.counters = sum_counters(reader);
  return scan;
}

}  // namespace zeleak::ledger
