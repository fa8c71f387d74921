#include "ledger/read/snapshot.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <unordered_map>

#include "ledger/read/block_reader.hpp"
#include "ledger/read/relations.hpp"
#include "os/text.hpp"

namespace zeleak::ledger {
namespace {

auto key_of(const ObjectGroup& g) {
  return std::tuple(g.stack, g.function, g.kind, g.name, g.device, g.ignored, g.outlived_parent, g.parent, g.related,
                    g.relation, g.by_runtime, g.with_scratch, g.awaited_by_runtime, g.is_latest, g.is_reserve, g.pool,
                    g.reserve_of, g.is_outside);
}

// An object of a group, and the name that it had when it was read.
struct NamedObject {
  std::size_t group;
  Link link;
  Ref name;
};

class Grouping {
 public:
  Grouping(const std::vector<LiveObject>& objects, Period period)
      : objects_(objects),
        parents_(objects),
        related_(objects),
        period_(period),
        group_of_(objects.size(), kUnplaced) {}

  // For each group, the first few objects whose names differ.
  [[nodiscard]] const std::vector<NamedObject>& named() const { return named_; }

  std::vector<ObjectGroup> take_groups() {
    std::vector<std::size_t> lineage;
    for (std::size_t i = 0; i < objects_.size(); ++i) {
      const Object& object = objects_[i].object;
      const bool may_explain = has(object.kind, trait::keeps_context) || object.kind == Kind::sycl_context;
      if (object.kind == Kind::pool || (!period_.contains(object.mark) && !may_explain)) continue;
      // Ancestors first, and without recursion: a list of clones of clones is as deep as it is long.
      if (group_of_[i] == kUnplaced) lineage.push_back(i);
      while (!lineage.empty()) {
        const auto parent = parents_.find(objects_[lineage.back()].object.parent);
        const auto related = related_.find(objects_[lineage.back()].object.related);
        if (is_unplaced(parent) || is_unplaced(related)) {
          lineage.push_back(is_unplaced(parent) ? *parent : *related);
          if (lineage.size() > objects_.size()) throw_damaged("an object is its own ancestor");
        } else {
          place(lineage.back(), parent, related);
          lineage.pop_back();
        }
      }
    }
    return std::move(groups_);
  }

 private:
  static constexpr std::uint32_t kUnplaced = UINT32_MAX;
  using Position = std::optional<std::size_t>;

  [[nodiscard]] bool is_unplaced(Position position) const { return position && group_of_[*position] == kUnplaced; }

  void place(std::size_t index, Position parent, Position related) {
    const LiveObject& live = objects_[index];
    const Object& object = live.object;
    const ObjectGroup group{
        .function = object.function,
        .kind = object.kind,
        .stack = object.stack,
        .name = (object.name & kIsOnlyLabel) != 0 ? 0 : object.name,
        .device = object.device == kNoDevice ? std::nullopt : std::optional<unsigned>(object.device),
        .ignored = object.ignored,
        .outlived_parent = object.parent && !parent,
        .parent = parent ? Position(group_of_[*parent]) : std::nullopt,
        .related = related ? Position(group_of_[*related]) : std::nullopt,
        .relation = related ? live.relation : Relation{},
        .by_runtime = object.by_runtime,
        .with_scratch = object.with_scratch,
        .awaited_by_runtime = object.awaited_by_runtime,
        .is_latest = live.is_latest,
        .is_reserve = live.is_reserve,
        .pool = live.pool,
        .reserve_of = live.reserve_of,
        .is_outside = !period_.contains(object.mark)};
    const auto [entry, is_new] = known_.try_emplace(key_of(group), static_cast<std::uint32_t>(groups_.size()));
    if (is_new) groups_.push_back(group);
    group_of_[index] = entry->second;
    ObjectGroup& joined = groups_[entry->second];
    constexpr std::size_t kMostLabels = 32;
    if (object.name != 0) {
      std::vector<Ref>& names = names_of_group_[entry->second];
      if (names.size() < kMostLabels && std::ranges::count(names, object.name) == 0) {
        names.push_back(object.name);
        named_.push_back({entry->second, live.link, object.name});
      }
    }
    ++joined.count;
    joined.bytes += object.bytes;
    joined.largest = std::max(joined.largest, object.bytes);
  }

  const std::vector<LiveObject>& objects_;
  Positions parents_;
  Positions related_;
  Period period_;
  std::vector<std::uint32_t> group_of_;
  std::map<decltype(key_of({})), std::uint32_t> known_;
  std::vector<ObjectGroup> groups_;
  std::unordered_map<std::size_t, std::vector<Ref>> names_of_group_;
  std::vector<NamedObject> named_;
};

void read_header(Snapshot& snapshot, const BlockReader& reader) {
  const Header header = reader.header();
  ProcessIdentity& process = snapshot.process;
  process.pid = header.pid;
  process.start_ticks = header.start_ticks;
  process.start_time = header.start_time;
  if (header.rank >= 0) process.rank = header.rank;
  process.host = reader.blob(header.host);
  std::string command = reader.blob(header.command);
  if (command.ends_with('\0')) command.pop_back();
  for (std::string_view word : split(command, {"\0", 1})) process.command.emplace_back(word);

  snapshot.layers = header.layers;
  snapshot.is_forked = header.is_forked != 0;
  snapshot.is_worker = header.is_worker != 0;
  snapshot.widest_runtime_wait = header.widest_runtime_wait;
  snapshot.exit_stack = header.exit_stack;
  snapshot.has_daemons =
      header.exited != 0 && (header.python_threads > 0 || header.python_at_exit == PythonAtExit::keeps_some);
  snapshot.python_was_asked = header.exited != 0 && header.python_at_exit != PythonAtExit::not_asked;
  snapshot.found_driver = header.found_driver != 0;
  snapshot.freed_while_exported = header.freed_while_exported;
  snapshot.launches = header.launches;
  if (header.exited != 0) snapshot.exit_status = header.exit_status;
  if (header.injected != 0) {
    if (index_of(header.injected_function) >= kLifetimeFunctionCount) throw_damaged("an unknown function failed");
    snapshot.injection = {header.injected_function, header.injected_call, header.injected_stack};
  }
  if (header.reentered != 0) {
    snapshot.gaps.emplace_back("a signal handler called Level Zero in the middle of another call");
  }
  if (const auto& why = header.why_full; why.front() != '\0') {
    snapshot.gaps.emplace_back(why.data(), strnlen(why.data(), why.size()));
  }
  for (const Note& note : header.notes) {
    if (note.type == NoteType::unused) continue;
    auto& notes = note.type == NoteType::note ? snapshot.notes : snapshot.gaps;
    notes.emplace_back(note.text.data(), strnlen(note.text.data(), note.text.size()));
  }
}

void read_errors_and_sites(Snapshot& snapshot, BlockReader& reader) {
  snapshot.errors = reader.entries<Error>(BlockType::errors);
  std::erase_if(snapshot.errors, [](const Error& error) { return error.count == 0; });
  for (const Error& error : snapshot.errors) {
    if (index_of(error.type) >= kFindingTypeCount || index_of(error.kind) >= kKindCount ||
        index_of(error.function) >= kFunctionCount ||
        std::max(error.seen.by, error.seen.earlier_by) > channel::By::host ||
        error.seen.problem > channel::Problem::unmapped) {
      throw_damaged("an error of no known type");
    }
  }
  snapshot.sites = reader.entries<SweepSite>(BlockType::sites);
  for (const SweepSite& site : snapshot.sites) {
    if (index_of(site.function) >= kLifetimeFunctionCount) throw_damaged("a site of no known function");
  }
}

template <class T>
std::vector<T> items_in(const std::string& bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
  return items;
}

class StackReader {
 public:
  StackReader(BlockReader& reader, std::size_t modules)
      : reader_(reader), modules_(modules), is_full_(reader.header().why_full.front() != '\0') {
    for (const Cell& cell : reader.entries<Cell>(BlockType::cells)) cells_[reader.blob(cell.file)] = cell.name;
  }

  StoredStack read(Ref ref) {
    std::string bytes = reader_.blob(ref);
    JoinedStack parts{.native = ref};
    if (bytes.size() == sizeof parts) {
      parts = items_in<JoinedStack>(bytes).front();
      bytes = reader_.blob(parts.native);
    }
    StoredStack stack{.ref = ref};
    for (const PackedFrame frame : items_in<PackedFrame>(bytes)) {
      const auto number = static_cast<std::uint32_t>(frame >> kFrameOffsetBits);
      if (number > modules_ && is_full_) continue;
      if (number > modules_) throw_damaged("a frame in no known module");
      stack.native.push_back({number == 0 ? std::nullopt : std::optional(number - 1), frame & kFrameOffsetMask});
    }
    stack.python = source_frames(parts.python);
    return stack;
  }

  std::vector<SourceFrame> source_frames(Ref stack) {
    std::vector<SourceFrame> frames;
    for (const Ref frame : items_in<Ref>(reader_.blob(stack))) {
      frames.emplace_back(source_frame(frame & ~kIsEntryFrame)).is_entry = (frame & kIsEntryFrame) != 0;
    }
    return frames;
  }

 private:
  const SourceFrame& source_frame(Ref ref) {
    const auto [entry, is_new] = source_frames_.try_emplace(ref);
    if (!is_new) return entry->second;
    const std::string text = reader_.blob(ref);
    auto fields = split(text, {"\0", 1});
    fields.resize(3);  // a text that is too long loses its end
    const auto cell = cells_.find(fields[2]);
    std::string file = cell == cells_.end() ? std::string(fields[2]) : reader_.blob(cell->second);
    return entry->second = {std::string(fields[1]), std::move(file), number_in<unsigned>(fields[0]).value_or(0)};
  }

  const BlockReader& reader_;
  std::size_t modules_;
  bool is_full_;
  std::map<std::string, Ref, std::less<>> cells_;
  std::map<Ref, SourceFrame> source_frames_;
};

void read_names_of_objects(Snapshot& snapshot, const BlockReader& reader, std::span<const NamedObject> objects) {
  for (const auto& [index, link, name] : objects) {
    ObjectGroup& group = snapshot.groups[index];
    const std::string text = reader.blob(name & ~kIsOnlyLabel);
    // A name's room is reused once no object has it, so what was read counts only if an object had it throughout.
    if (!reader.is_still_named(link, name)) {
      group.name = 0;
      continue;
    }
    const auto parts = split(text, {"\0", 1});
    if (group.name != 0 && !parts[0].empty()) {
      snapshot.names[group.name] = parts[0];
    } else {
      group.name = 0;
    }
    if (parts.size() > 1) group.labels.emplace_back(parts[1]);
    if (parts.size() > 2) group.holder = parts[2];
  }
}

void read_sampled_labels(Snapshot& snapshot, BlockReader& reader) {
  for (const auto& [stack, label, outcome] : reader.entries<SampledLabel>(BlockType::labels)) {
    const auto known = snapshot.stacks.find(stack);
    if (known == snapshot.stacks.end()) continue;
    StoredStack& site = known->second;
    (outcome == SampledLabel::Outcome::created ? site.labels_of_creates : site.labels_of_errors)
        .push_back(reader.blob(label));
  }
}

// Comes last: a module is published before the stacks that use it, and a stack before whatever refers to it.
void read_stacks_and_names(Snapshot& snapshot, BlockReader& reader) {
  for (const Module& entry : reader.entries<Module>(BlockType::modules)) {
    if (snapshot.modules.size() == kMaxModules) throw_damaged("too many modules");
    snapshot.modules.push_back({reader.blob(entry.path), reader.blob(entry.build_id)});
  }
  for (const ObjectGroup& group : snapshot.groups) {
    snapshot.stacks[group.stack];
    for (const Ref name : {group.pool, group.reserve_of}) snapshot.names[name];
  }
  for (const Error& error : snapshot.errors) {
    for (Ref stack : {error.stack, error.created_stack, error.destroyed_stack, error.submitted_stack}) {
      snapshot.stacks[stack];
    }
    snapshot.names[error.access.kernel];
    snapshot.names[error.seen.earlier_kernel];
  }
  for (const SweepSite& site : snapshot.sites) snapshot.stacks[site.stack];
  snapshot.stacks[snapshot.exit_stack];
  if (snapshot.injection) snapshot.stacks[snapshot.injection->stack];
  const auto want = [&](const MemorySite& site) {
    snapshot.stacks[site.stack];
    snapshot.names[site.pool];
  };
  for (const MemoryUse& use : snapshot.memory) want(use.site);
  for (const MemoryUse& use : snapshot.watched) want(use.site);
  for (const DevicePeak& peak : snapshot.peaks) {
    for (const MemoryUse& use : peak.uses) want(use.site);
  }
  for (const FailedAllocation& failed_allocation : snapshot.failed_allocations) {
    want(failed_allocation.site);
    for (const MemoryUse& use : failed_allocation.holders) want(use.site);
  }
  for (const Trend& trend : snapshot.trends) want(trend.site);

  for (auto& [ref, name] : snapshot.names) name = reader.blob(ref);
  snapshot.names[0];
  StackReader stacks(reader, snapshot.modules.size());
  for (auto& [ref, stack] : snapshot.stacks) stack = stacks.read(ref);
  for (const Error& error : snapshot.errors) {
    snapshot.kernel_stacks[error.seen.kernel_stack] = stacks.source_frames(error.seen.kernel_stack);
  }
}

}  // namespace

bool Snapshot::traced_anything() const {
  const auto any = [](const auto& counts) {
    return std::ranges::any_of(counts, [](auto count) { return count != 0; });
  };
  const auto is_level_zeros = [](Kind kind) { return layer_of(kind) == Layer::level_zero; };
  return found_driver || any(counters.calls) || std::ranges::any_of(errors, is_level_zeros, &Error::kind) ||
         std::ranges::any_of(kAllKinds,
                             [&](Kind kind) { return is_level_zeros(kind) && counters.created[index_of(kind)] != 0; });
}

bool seems_to_hold_nothing(int fd) {
  BlockReader reader(fd);
  const Counters counters = sum_counters(reader);
  return counters.created == counters.destroyed;
}

Snapshot read_snapshot(int fd, Period period, Extent extent) {
  BlockReader reader(fd);
  Snapshot snapshot;
  read_header(snapshot, reader);
  snapshot.may_keep_buffers = period.since != 0 && reader.header().buffer_kept_at >= period.since;
  Scan scan = scan_live_objects(reader);
  work_out_relations(scan.objects);
  snapshot.counters = scan.counters;
  Grouping grouping(scan.objects, period);
  snapshot.groups = grouping.take_groups();
  for (const LiveObject& live : scan.objects) {
    if (live.object.kind == Kind::pool) snapshot.most_reserves_in_use[live.object.name] = live.object.bytes;
  }
  read_errors_and_sites(snapshot, reader);
  read_memory(snapshot, reader, extent);
  read_stacks_and_names(snapshot, reader);
  read_names_of_objects(snapshot, reader, grouping.named());
  read_sampled_labels(snapshot, reader);
  return snapshot;
}

}  // namespace zeleak::ledger
