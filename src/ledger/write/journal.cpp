#include "ledger/write/journal.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace zeleak::ledger {

Journal::Journal(Region& region, const ProcessIdentity& process) : region_(region) {
  std::string command;
  for (const std::string& word : process.command) command.append(word).push_back('\0');

  Header& header = region_.header();
  header.version = kVersion;
  header.catalogue_hash = kCatalogueHash;
  header.pid = process.pid;
  header.start_ticks = process.start_ticks;
  header.start_time = process.start_time;
  header.rank = process.rank.value_or(-1);
  header.host = text(process.host);
  header.command = text(command);
  // The magic comes last, so a reader that sees it sees all of the above. x86-64 keeps stores in order.
  std::atomic_signal_fence(std::memory_order_release);
  header.magic = kMagic;
  region_.publish();
}

Ref Journal::reserve(BlockType type, std::size_t bytes) {
  Ref& block = open_blocks_[static_cast<std::size_t>(type)];
  if (block == 0 || region_.at<BlockHeader>(block).used + bytes > kBlockRoom) block = region_.add_block(type);
  return block + static_cast<Ref>((sizeof(BlockHeader) + region_.at<BlockHeader>(block).used) / kRefBytes);
}

void Journal::publish(BlockType type, std::size_t bytes) {
  std::uint32_t& used = region_.at<BlockHeader>(open_blocks_[static_cast<std::size_t>(type)]).used;
  shared(used).store(used + static_cast<std::uint32_t>(bytes), std::memory_order_release);
}

template <class Entry>
Entry& Journal::append(BlockType type, const Entry& entry) {
  static_assert(sizeof(Entry) % kRefBytes == 0);
  auto& place = region_.at<Entry>(reserve(type, sizeof(Entry)));
  place = entry;
  publish(type, sizeof(Entry));
  return place;
}

Ref Journal::intern(std::string_view bytes) {
  if (bytes.empty()) return 0;
  bytes = bytes.substr(0, kMaxBlobBytes);
  if (const auto known = blobs_.find(bytes); known != blobs_.end()) return known->second;

  const Ref ref = add_blob(bytes.size());
  blobs_.emplace(fill(region_.at<Blob>(ref), bytes), ref);
  return ref;
}

// A reader reaches a blob only through a Ref, which is stored after the blob is filled.
Ref Journal::add_blob(std::size_t bytes) {
  const std::size_t room = sizeof(Blob) + (bytes + kRefBytes - 1) / kRefBytes * kRefBytes;
  const Ref ref = reserve(BlockType::heap, room);
  publish(BlockType::heap, room);
  return ref;
}

Ref Journal::new_blob(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  return add_blob(bytes);
}

Ref Journal::text(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  return intern(bytes);
}

Ref Journal::stack(std::span<const PackedFrame> frames) {
  return text({reinterpret_cast<const char*>(frames.data()), frames.size_bytes()});
}

std::uint16_t Journal::module_number(std::string_view path, std::string_view build_id) {
  const std::lock_guard lock(mutex_);
  const Module entry{intern(path), intern(build_id)};
  const std::pair key(entry.path, entry.build_id);
  if (const auto known = modules_.find(key); known != modules_.end()) return known->second;
  if (modules_.size() == kMaxModules) throw std::length_error("stacks point into too many libraries");

  // The number is the entry's position, so the map and the ledger must take it both or neither.
  reserve(BlockType::modules, sizeof(Module));
  const auto number = static_cast<std::uint16_t>(modules_.size() + 1);
  modules_.emplace(key, number);
  append(BlockType::modules, entry);
  return number;
}

Counters& Journal::new_counters() {
  const std::lock_guard lock(mutex_);
  return append(BlockType::counters, Counters{});
}

Error& Journal::count_error(const Error& error) {
  const std::lock_guard lock(mutex_);
  Error*& entry = errors_[{error.type, error.kind, error.function, error.stack, error.seen.kernel_stack,
                           error.seen.is_seen != 0 ? error.access.kernel : 0,
                           error.seen.is_seen != 0 ? error.submitted_stack + 1 : 0}];
  if (entry == nullptr) {
    Error first = error;
    first.count = 0;
    entry = &append(BlockType::errors, first);
  }
  entry->mark = error.mark;
  latest_error_mark_.store(error.mark, std::memory_order_relaxed);
  if (entry->created_stack == 0) entry->created_stack = error.created_stack;
  if (entry->destroyed_stack == 0) entry->destroyed_stack = error.destroyed_stack;
  // Atomic because an error is taken back without the lock; nothing is ordered by it.
  shared(entry->count).fetch_add(std::max<std::uint64_t>(error.count, 1), std::memory_order_relaxed);
  return *entry;
}

void Journal::count_site(FunctionId function, Ref stack, std::uint64_t call) {
  const std::lock_guard lock(mutex_);
  SweepSite*& site = sites_[{function, stack}];
  if (site == nullptr) {
    site = &append(BlockType::sites, SweepSite{call, 0, stack, function});
  } else if (site->second_call == 0) {
    site->second_call = call;
  }
}

bool Journal::sample_label(Ref stack, SampledLabel::Outcome outcome, std::string_view label) {
  const std::lock_guard lock(mutex_);
  std::vector<Ref>& sample = labels_[{stack, outcome}];
  if (sample.size() == (outcome == SampledLabel::Outcome::created ? kLabelsOfCreates : kLabelsOfFailures)) return false;
  const Ref text = intern(label);
  if (std::ranges::count(sample, text) != 0) return true;
  sample.push_back(text);
  append(BlockType::labels, SampledLabel{stack, text, outcome});
  return true;
}

void Journal::name_cell(std::string_view file, std::string_view name) {
  const std::lock_guard lock(mutex_);
  append(BlockType::cells, Cell{intern(file), intern(name)});
}

Ref Journal::new_tally(const Tally& tally) {
  const std::lock_guard lock(mutex_);
  const Ref ref = reserve(BlockType::tallies, sizeof tally);
  append(BlockType::tallies, tally);
  return ref;
}

FailedAllocation& Journal::new_failed_allocation(const MemorySite& site) {
  const std::lock_guard lock(mutex_);
  return append(BlockType::failed_allocations, FailedAllocation{.site = site});
}

Trend& Journal::new_trend(const MemorySite& site) {
  const std::lock_guard lock(mutex_);
  return append(BlockType::trends, Trend{.site = site});
}

void Journal::note_gap(const std::exception& cause) noexcept {
  const std::string_view text = cause.what();
  note(NoteType::gap, text == "std::bad_alloc" ? "the tracer ran out of memory" : text);
}

void Journal::note_missed_call() noexcept {
  has_gap_ = true;
  shared(region_.header().reentered).store(1, std::memory_order_relaxed);
}

bool Journal::note(NoteType type, std::string_view text) noexcept {
  if (type == NoteType::gap) has_gap_ = true;
  const std::lock_guard lock(mutex_);
  auto& notes = region_.header().notes;
  text = text.substr(0, notes.front().text.size() - 1);
  for (Note& note : notes) {
    if (note.type != NoteType::unused) {
      if (text == note.text.data()) return false;
      continue;
    }
    // The last place is kept for a gap, which decides the verdict.
    if (&note == &notes.back() && type != NoteType::gap) return false;
    std::ranges::copy(text, note.text.begin());
    shared(note.type).store(type, std::memory_order_release);
    return true;
  }
  return false;
}

}  // namespace zeleak::ledger
