#include "stack/module_list.hpp"

#include <algorithm>

#include "os/process.hpp"

namespace zeleak::stack {

std::vector<ModuleList::Entry> ModuleList::list_entries() {
  std::vector<Entry> entries;
  for_each_loaded_object([&](const LoadedObject& object) {
    entries.push_back({object.begin, object.end, object.base, std::string(object.name), std::string(object.build_id),
                       object.is_this_library()});
  });
  std::ranges::sort(entries, {}, &Entry::begin);
  return entries;
}

std::uint16_t ModuleList::number_of(Entry& entry) {
  if (entry.number != 0) return entry.number;
  // The program has no name, and a relative one may date from before a chdir. The kernel knows the file.
  const std::string mapped = entry.name.starts_with('/') ? "" : os::file_mapped_at(entry.begin);
  return entry.number = numbering_(mapped.empty() ? entry.name : mapped, entry.build_id);
}

std::vector<ModuleOffset> ModuleList::locate(std::span<const std::uintptr_t> addresses) {
  const LoadCounts counts = load_counts();
  const std::uint64_t changes = counts.loads + counts.unloads;
  std::unique_lock lock(mutex_);
  if (changes_ < changes) {
    lock.unlock();  // no lock of ours is held while the linker's is taken
    std::vector<Entry> fresh = list_entries();
    lock.lock();
    if (changes_ < changes) {
      entries_ = std::move(fresh);
      changes_ = changes;
    }
  }

  std::vector<ModuleOffset> places;
  places.reserve(addresses.size());
  for (const std::uintptr_t address : addresses) {
    const auto after = std::ranges::upper_bound(entries_, address, {}, &Entry::begin);
    Entry* entry = after == entries_.begin() ? nullptr : &*std::prev(after);
    if (entry == nullptr || address > entry->end) {
      places.push_back({0, address});
    } else if (!entry->is_this_library) {
      places.push_back({number_of(*entry), address - entry->base});
    }
  }
  return places;
}

}  // namespace zeleak::stack
