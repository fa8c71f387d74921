#include "simulator/checks/page_guards.hpp"

#include "simulator/memory/checked_memory.hpp"

namespace zesim {

std::vector<Guard> guards_for(const Footprint& footprint, bool only_whole) {
  std::vector<Guard> guards;
  for (const bool stops_reads : {false, true}) {
    std::vector<Interval> touched;
    for (const Manner manner : kManners) {
      if (stops_reads && !manner.is_write) continue;
      std::ranges::copy_if(footprint.of(manner), std::back_inserter(touched),
                           [](const Interval& each) { return checked_memory().is_for_host(each.begin); });
    }
    normalize(touched);
    for (Interval& each : touched) {
      if (only_whole && checked_memory().extents.around(each.begin).value_or(Extent{}).end() != each.end) {
        each.end = round_down(each.end, kHostPageBytes);
      }
      each = {only_whole ? round_up(each.begin, kHostPageBytes) : round_down(each.begin, kHostPageBytes),
              round_up(each.end, kHostPageBytes)};
    }
    std::erase_if(touched, [](const Interval& each) { return each.begin >= each.end; });
    normalize(touched);
    for (const Interval& pages : touched) {
      if (stops_reads) std::erase(guards, Guard{pages, false});
      guards.push_back({pages, stops_reads});
    }
  }
  return guards;
}

void PageGuards::add(const std::vector<Guard>& guards) {
  for (const Guard& guard : guards) ++uses_[guard];
}

void PageGuards::remove(const std::vector<Guard>& guards) {
  for (const Guard& guard : guards) {
    if (--uses_[guard] == 0) uses_.erase(guard);
  }
}

std::size_t PageGuards::pages() const {
  std::size_t bytes = 0;
  for (const auto& [guard, uses] : uses_) bytes += guard.pages.size();
  return bytes / kHostPageBytes;
}

bool PageGuards::covers(std::uintptr_t address) const {
  return std::ranges::any_of(uses_, [&](const auto& each) {
    return each.first.pages.overlaps({address, address + 1});
  });
}

void PageGuards::raise() {
  is_raised_ = true;
  for (const bool stops_reads : {false, true}) {
    for (const auto& [guard, uses] : uses_) {
      if (guard.stops_reads != stops_reads) continue;
      mprotect(bytes_at(guard.pages.begin), guard.pages.size(), stops_reads ? PROT_NONE : PROT_READ);
    }
  }
}

void PageGuards::lower() {
  if (!std::exchange(is_raised_, false)) return;
  for (const auto& [guard, uses] : uses_) mprotect(bytes_at(guard.pages.begin), guard.pages.size(), kReadWrite);
}

void PageGuards::open_page(std::uintptr_t address) {
  mprotect(bytes_at(round_down(address, kHostPageBytes)), kHostPageBytes, kReadWrite);
}

}  // namespace zesim
