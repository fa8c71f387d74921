#include "simulator/memory/arena.hpp"

#include <algorithm>
#include <cstring>

#include "simulator/memory/pattern.hpp"

namespace zesim {
namespace {

// Linux allows a process 65,530 mappings, and there are two arenas. Slots that are plain memory merge into one mapping.
// Beyond these numbers, a new block has the pattern only at its start, and a freed one stays readable.
constexpr std::size_t kMostPieces = 8192;
constexpr std::size_t kMostSlotsForHoles = 4096;

// What one page table covers. The kernel frees it only if all of that is replaced at once.
constexpr std::size_t kPageTableBytes = std::size_t{2} << 20;

}  // namespace

Arena::Arena(std::size_t size, Visibility visibility)
    : base_(round_up(reserve_pages(size * (visibility == Visibility::hidden ? 2 : 1) + kPageTableBytes, PROT_NONE),
                     kPageTableBytes)),
      end_(base_ + size),
      shift_(visibility == Visibility::hidden ? size : 0),
      next_(base_) {}

std::optional<Extent> Arena::take(std::size_t size, std::size_t alignment) {
  if (size > end_ - base_ || alignment > end_ - base_) return std::nullopt;
  std::uintptr_t start = next_;
  Slot slot{.pages = round_up(size, kHostPageBytes)};
  for (bool has_wrapped = false;;) {
    slot.begin = round_up(start + kMarginBytes, std::max(alignment, kMarginBytes));
    slot.end = round_up(slot.begin + size, kMarginBytes) + kMarginBytes;
    const auto in_the_way = slots_.lower_bound(start);
    if (in_the_way != slots_.end() && in_the_way->first < slot.end) {
      start = in_the_way->second.end;
    } else if (slot.end <= end_) {
      break;
    } else if (std::exchange(has_wrapped, true)) {
      return std::nullopt;
    } else {
      start = base_;
    }
  }

  if (!replace_pages(start + shift_, slot.end - start, kReadWrite)) return std::nullopt;
  if (slot.pages > kHostPageBytes && pieces_ < kMostPieces) {
    if (!map_pattern(slot.begin + shift_, slot.pages)) return std::nullopt;
    pieces_ += slot.pieces = (slot.pages - 1) / pattern_piece_for(slot.pages) + 1;
  } else {
    write_pattern(slot.begin + shift_, std::min(slot.pages, kMarginBytes));
  }
  slots_[start] = slot;
  next_ = slot.end;
  return Extent{slot.begin, size, shift_};
}

bool Arena::give_back(std::uintptr_t begin) {
  if (!contains(begin)) return false;
  const auto after = slots_.upper_bound(begin);
  const auto own = std::prev(after);
  std::uintptr_t from = own->first;
  std::uintptr_t to = own->second.end;
  const bool makes_hole = slots_.size() <= kMostSlotsForHoles;
  if (makes_hole) {
    from = std::max(round_down(from, kPageTableBytes), own == slots_.begin() ? base_ : std::prev(own)->second.end);
    to = std::min(round_up(to, kPageTableBytes), after == slots_.end() ? end_ : after->first);
  }
  replace_pages(from + shift_, to - from, makes_hole ? PROT_NONE : kReadWrite);
  pieces_ -= own->second.pieces;
  slots_.erase(own);
  return true;
}

void Arena::reveal() {
  if (shift_ == 0) return;
  for (const auto& [start, slot] : slots_) {
    if (!replace_pages(start, slot.end - start, kReadWrite)) throw std::bad_alloc();
    const std::size_t piece = pattern_piece_for(slot.pages);
    for (std::uintptr_t at = slot.begin; at < slot.begin + slot.pages; at += piece) {
      const std::size_t size = std::min(piece, slot.begin + slot.pages - at);
      if (slot.pages == kHostPageBytes) {
        std::memcpy(bytes_at(at), bytes_at(at + shift_), size);
      } else if (mremap(bytes_at(at + shift_), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes_at(at)) == MAP_FAILED) {
        throw std::bad_alloc();
      }
    }
  }
  shift_ = 0;
}

}  // namespace zesim
