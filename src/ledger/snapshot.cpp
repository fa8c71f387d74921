#include "ledger/snapshot.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "ledger/block_reader.hpp"
#include "ledger/scan.hpp"
#include "os/text.hpp"

namespace zeleak::ledger {
namespace {

class Grouping {
 public:
  Grouping(const std::vector<LiveObject>& objects, std::uint32_t since_mark)
      : objects_(objects), since_mark_(since_mark), group_of_(objects.size(), kUnplaced) {}

  std::vector<ObjectGroup> groups() && {
    std::vector<std::size_t> lineage;
    for (std::size_t i = 0; i < objects_.size(); ++i) {
      if (objects_[i].object.mark < since_mark_) continue;
      // Ancestors first, and without recursion: a list of clones of clones is as deep as it is long.
      for (std::optional next = i; next && group_of_[*next] == kUnplaced; next = parent_of(*next)) {
        lineage.push_back(*next);
        if (lineage.size() > objects_.size()) throw_damaged("an object is its own ancestor");
      }
      for (; !lineage.empty(); lineage.pop_back()) place(lineage.back());
    }
    return std::move(groups_);
  }

 private:
  static constexpr std::uint32_t kUnplaced = UINT32_MAX;

  [[nodiscard]] std::optional<std::size_t> position_of(Link link) {
    if (link && link != last_link_) {  // siblings tend to lie together
      auto found =
          std::ranges::lower_bound(objects_, link.record, {}, [](const auto& live) { return live.link.record; });
      while (found != objects_.end() && found->link.record == link.record && found->link != link) ++found;
      const bool is_live = found != objects_.end() && found->link == link;
      last_position_ = is_live ? std::optional<std::size_t>(found - objects_.begin()) : std::nullopt;
      last_link_ = link;
    }
    return link ? last_position_ : std::nullopt;
  }

  [[nodiscard]] std::optional<std::size_t> parent_of(std::size_t child) {
    const Object& object = objects_[child].object;
    auto parent = position_of(object.owner);
    if (!parent) parent = position_of(object.parent);
    return parent && objects_[*parent].object.mark >= since_mark_ ? parent : std::nullopt;
  }

  void place(std::size_t index) {
    const Object& object = objects_[index].object;
    ObjectGroup group{object.function, object.kind, object.stack, object.name};
    if (object.device != kNoDevice) group.device = object.device;
    group.ignored = object.ignored;
    group.example = objects_[index].link;
    group.outlived_parent = object.parent && !position_of(object.parent);
    if (const auto parent = parent_of(index)) group.parent = group_of_[*parent];

    const Key key{group.stack,   group.function,        group.kind,  group.name, group.device,
                  group.ignored, group.outlived_parent, group.parent};
    const auto [entry, is_new] = known_.try_emplace(key, static_cast<std::uint32_t>(groups_.size()));
    if (is_new) groups_.push_back(group);
    group_of_[index] = entry->second;
    ++groups_[entry->second].count;
    groups_[entry->second].bytes += object.bytes;
  }

  using Key = std::tuple<Ref, FunctionId, Kind, Ref, std::optional<unsigned>, bool, bool, std::optional<std::size_t>>;

  const std::vector<LiveObject>& objects_;
  std::uint32_t since_mark_;
  std::vector<std::uint32_t> group_of_;
  std::map<Key, std::uint32_t> known_;
  std::vector<ObjectGroup> groups_;
  Link last_link_;
  std::optional<std::size_t> last_position_;
};

void read_header(Snapshot& snapshot, const BlockReader& reader) {
  const Header header = reader.header();
  ProcessIdentity& process = snapshot.process;
  process.pid = header.pid;
  process.start_ticks = header.start_ticks;
  if (header.rank >= 0) process.rank = header.rank;
  process.host = reader.blob(header.host);
  std::string command = reader.blob(header.command);
  if (command.ends_with('\0')) command.pop_back();
  for (std::string_view word : split(command, {"\0", 1})) process.command.emplace_back(word);

  snapshot.found_driver = header.found_driver != 0;
  if (header.exited != 0) snapshot.exit_status = header.exit_status;
  if (header.injected != 0) {
    if (index_of(header.injected_function) >= kLifetimeFunctionCount) throw_damaged("an unknown function failed");
    snapshot.injection = {header.injected_function, header.injected_call, header.injected_stack};
  }
  if (header.reentered != 0) {
    snapshot.gaps.emplace_back("a signal handler called Level Zero in the middle of another call");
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
        index_of(error.function) >= kFunctionCount) {
      throw_damaged("an error of no known type");
    }
  }
  snapshot.sites = reader.entries<Site>(BlockType::sites);
  for (const Site& site : snapshot.sites) {
    if (index_of(site.function) >= kLifetimeFunctionCount) throw_damaged("a site of no known function");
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
    snapshot.names[group.name];
  }
  for (const Error& error : snapshot.errors) {
    for (Ref stack : {error.stack, error.created_stack, error.destroyed_stack}) snapshot.stacks[stack];
  }
  for (const Site& site : snapshot.sites) snapshot.stacks[site.stack];
  if (snapshot.injection) snapshot.stacks[snapshot.injection->stack];

  for (auto& [ref, name] : snapshot.names) name = reader.blob(ref);
  // A name's room is reused once no object has it, so what was read counts only if an object had it throughout.
  snapshot.names[0];
  for (ObjectGroup& group : snapshot.groups) {
    if (group.name != 0 && !reader.is_still_named(group.example, group.name)) group.name = 0;
  }
  for (auto& [ref, frames] : snapshot.stacks) {
    const std::string bytes = reader.blob(ref);
    for (std::size_t at = 0; at + sizeof(PackedFrame) <= bytes.size(); at += sizeof(PackedFrame)) {
      PackedFrame frame = 0;
      std::memcpy(&frame, bytes.data() + at, sizeof frame);
      const std::size_t number = frame >> kFrameOffsetBits;
      if (number > snapshot.modules.size()) throw_damaged("a frame in no known module");
      frames.push_back({number == 0 ? std::nullopt : std::optional(number - 1), frame & kFrameOffsetMask});
    }
  }
}

}  // namespace

bool Snapshot::traced_anything() const {
  const auto any = [](const auto& counts) {
    return std::ranges::any_of(counts, [](auto count) { return count != 0; });
  };
  return found_driver || any(counters.calls) || any(counters.created) || !errors.empty();
}

bool seems_to_hold_nothing(int fd) {
  BlockReader reader(fd);
  const Counters counters = sum_counters(reader);
  return counters.created == counters.destroyed;
}

Snapshot read_snapshot(int fd, std::uint32_t since_mark) {
  BlockReader reader(fd);
  Snapshot snapshot;
  read_header(snapshot, reader);
  const Scan scan = scan_live_objects(reader);
  snapshot.counters = scan.counters;
  snapshot.groups = Grouping(scan.objects, since_mark).groups();
  read_errors_and_sites(snapshot, reader);
  read_stacks_and_names(snapshot, reader);
  return snapshot;
}

}  // namespace zeleak::ledger
