#include "simulator/memory/extents.hpp"

namespace zesim {
namespace {

constexpr std::size_t kFreedHistory = 16384;
// A module that is rewritten for the same address is the same in every run, so its compiled code can be cached.
constexpr std::uintptr_t kUsualPlace = 0x4000'0000'0000;
// A running kernel may have read an index just before it was withdrawn, so one rests before it is used again.
constexpr std::size_t kRestingIndexes = 4096;
constexpr std::size_t kMostLearned = 1024;

}  // namespace

Extents::Extents()
    : host_(*reinterpret_cast<spirv::Host*>(reserve_pages(sizeof(spirv::Host), kReadWrite, kUsualPlace))) {}

// A kernel reads the entry and then its bounds with plain loads, which x86-64 keeps in order.
std::atomic_ref<std::uint32_t> Extents::entry_for(std::uintptr_t address) const {
  return std::atomic_ref(host_.table[(address >> spirv::kGranuleBits) % spirv::kGranules]);
}

// 0 if there are none left. Accesses then go to the host, which is only slower.
std::uint32_t Extents::new_index(const spirv::Bounds& bounds) {
  std::uint32_t index = 0;
  if (spare_indexes_.size() > kRestingIndexes) {
    index = spare_indexes_.front();
    spare_indexes_.pop_front();
  } else if (indexes_ < std::size(host_.bounds)) {
    index = indexes_++;
  }
  if (index != 0) host_.bounds[index] = bounds;
  return index;
}

void Extents::withdraw(Entry& entry) {
  const std::uint32_t index = std::exchange(entry.index, 0);
  if (index == 0) return;
  const Extent& extent = entry.extent;
  for (auto at = round_down(extent.outer_begin(), kMarginBytes); at < extent.outer_end(); at += kMarginBytes) {
    if (entry_for(at) == index) entry_for(at).store(0, std::memory_order_release);
  }
  spare_indexes_.push_back(index);
}

void Extents::erase(std::uintptr_t from, std::uintptr_t to) {
  auto next = entries_.upper_bound(from);
  if (next != entries_.begin() && std::prev(next)->second.extent.surrounds(from)) --next;
  for (; next != entries_.end() && next->first < to; next = entries_.erase(next)) withdraw(next->second);
}

void Extents::add(const Extent& extent, std::unique_ptr<WrittenBytes> written) {
  const std::lock_guard lock(mutex_);
  erase(extent.outer_begin(), extent.outer_end());
  Entry& entry = entries_[extent.outer_begin()] = {extent, std::move(written)};
  entry.extent.written = entry.written.get();
  entry.index = new_index({extent.begin, extent.size, extent.shift});
  for (auto at = round_down(extent.outer_begin(), kMarginBytes); at < extent.outer_end(); at += kMarginBytes) {
    entry_for(at).store(entry.index, std::memory_order_release);
  }
}

void Extents::mark_freed(std::uintptr_t begin) {
  const std::lock_guard lock(mutex_);
  auto& [key, entry] = *std::prev(entries_.upper_bound(begin));
  withdraw(entry);
  entry.written = nullptr;
  entry.extent.written = nullptr;
  entry.extent.is_freed = true;
  freed_.push_back(key);
  if (freed_.size() <= kFreedHistory) return;
  const auto oldest = entries_.find(freed_.front());
  if (oldest != entries_.end() && oldest->second.extent.is_freed) entries_.erase(oldest);
  freed_.pop_front();
}

void Extents::forget(std::uintptr_t from, std::uintptr_t to) {
  const std::lock_guard lock(mutex_);
  erase(from, to);
}

std::optional<Extent> Extents::around(std::uintptr_t address) const {
  const std::lock_guard lock(mutex_);
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin() || !std::prev(after)->second.extent.surrounds(address)) return std::nullopt;
  return std::prev(after)->second.extent;
}

void Extents::drop_shifts_and_written_bytes() {
  const std::lock_guard lock(mutex_);
  for (auto& [key, entry] : entries_) {
    if (!entry.extent.is_freed) entry.extent.shift = host_.bounds[entry.index].shift = 0;
    entry.written = nullptr;
    entry.extent.written = nullptr;
  }
}

void Extents::add_foreign(std::uintptr_t begin, std::size_t size) {
  const std::lock_guard lock(mutex_);
  foreign_.erase(foreign_.lower_bound(begin),
                 foreign_.lower_bound(begin + size));  // variables of modules that have gone
  foreign_[begin] = size;
}

void Extents::remove_foreign(std::uintptr_t begin) {
  const std::lock_guard lock(mutex_);
  foreign_.erase(begin);
}

std::optional<spirv::Bounds> Extents::foreign_around(std::uintptr_t address) const {
  const std::lock_guard lock(mutex_);
  const auto after = foreign_.upper_bound(address);
  if (after == foreign_.begin()) return std::nullopt;
  const auto [begin, size] = *std::prev(after);
  return address - begin < size ? std::optional(spirv::Bounds{begin, size}) : std::nullopt;
}

void Extents::learn(std::uintptr_t root, const spirv::Bounds& bounds) {
  if (entry_for(root).load(std::memory_order_relaxed) != 0) return;
  const std::lock_guard lock(mutex_);
  if (entry_for(root) != 0 || learned_.size() == kMostLearned || root < kMarginBytes) return;
  if (const std::uint32_t index = new_index(bounds)) entry_for(root) = learned_.emplace_back(root, index).second;
}

void Extents::unlearn() {
  const std::lock_guard lock(mutex_);
  for (const auto& [root, index] : std::exchange(learned_, {})) {
    if (entry_for(root) == index) entry_for(root) = 0;
    spare_indexes_.push_back(index);
  }
}

}  // namespace zesim
