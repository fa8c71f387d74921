#include "stack/module_list.hpp"

#include "os/process.hpp"

namespace zeleak::stack {

std::optional<ModuleList::Entry> ModuleList::known_entry(std::uintptr_t address, std::uint64_t unloads) {
  const std::lock_guard lock(mutex_);
  if (unloads_ < unloads) {  // another library may now be where one of these was
    entries_.clear();
    unloads_ = unloads;
  }
  const auto found = entries_.upper_bound(address);
  return found != entries_.end() && found->second.begin <= address ? std::optional(found->second) : std::nullopt;
}

std::optional<ModuleList::Entry> ModuleList::look_up(std::uintptr_t address, std::uint64_t unloads) {
  // The object's text stays valid after the visit, since a frame on this thread's stack is in it.
  std::optional<linker::LoadedObject> object;
  linker::with_loaded_object_at(address, [&](const linker::LoadedObject& found) { object = found; });
  if (!object) return std::nullopt;

  Entry entry{.begin = object->begin, .base = object->base, .library = library_of_module(object->name)};
  if (!object->is_this_library()) {
    // The program has no name, and a relative one may date from before a chdir. The kernel knows the file.
    const std::string mapped =
        object->name.starts_with('/') ? "" : os::file_mapped_at(object->begin, object->first_segment_end);
    entry.number = numbering_(mapped.empty() ? object->name : mapped, object->build_id);
  }
  const std::lock_guard lock(mutex_);
  if (unloads_ == unloads) entries_[object->end] = entry;
  return entry;
}

std::vector<ModuleOffset> ModuleList::locate(std::span<const std::uintptr_t> addresses) {
  const std::uint64_t unloads = linker::load_counts().unloads;
  std::vector<ModuleOffset> places;
  places.reserve(addresses.size());
  for (const std::uintptr_t address : addresses) {
    // One before: a call that never returns may be the last instruction of its module.
    std::optional<Entry> entry = known_entry(address - 1, unloads);
    if (!entry) entry = look_up(address - 1, unloads);
    if (!entry) {
      places.push_back({0, address});
    } else if (entry->number != 0) {
      places.push_back({entry->number, address - entry->base, entry->library});
    }
  }
  return places;
}

}  // namespace zeleak::stack
