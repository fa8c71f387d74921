#include "simulator/checks/transfer.hpp"

#include <cstring>

#include "simulator/checks/missing_waits.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/core/settings.hpp"
#include "simulator/memory/blocks.hpp"
#include "simulator/memory/checked_memory.hpp"

namespace zesim {

using channel::Problem;

Transfer::Transfer(channel::By by)
    : by_(by), origin_(settings().checks_accesses ? tracer().origin() : channel::Origin{}) {}

void Transfer::report(Problem problem, bool is_write, std::uintptr_t address, std::size_t size,
                      const Extent& extent) const {
  tracer().report({.access = {problem, by_, is_write, address, size, extent.begin, extent.size}, .origin = origin_});
}

Reach Transfer::reach(const void* address, std::size_t size, bool is_write) const {
  const std::uintptr_t start = address_of(address);
  if (!settings().checks_accesses) return {bytes_at(start), usable_bytes(address, size)};
  if (size == 0) return {};
  checked_memory().close();
  const auto extent = checked_memory().extents.around(start);
  if (!extent) {
    if (Effects::current != nullptr) missing_waits().settle_host_operands({start, start + size});
    if (is_mapped(start, size)) {
      return {.bytes = bytes_at(start), .size = size, .is_lent = !checked_memory().extents.foreign_around(start)};
    }
    report(problem_with_stray(start, size), is_write, start, size, {});
    return {};
  }
  if (extent->is_freed || !extent->holds(start, size)) {
    report(extent->is_freed ? Problem::freed : Problem::out_of_bounds, is_write, start, size, *extent);
  }
  if (extent->is_freed || !extent->holds(start, 0)) return {};
  return {bytes_at(start + extent->shift), std::min(size, extent->end() - start), *extent, start - extent->begin};
}

// Ordinary memory is left out, but for what is lent: the rest is an image's, or the simulator's own.
void Transfer::record(const Reach& reach, std::size_t size, bool is_write) const {
  Effects* effects = Effects::current;
  if (effects == nullptr || (reach.extent.size == 0 && !reach.is_lent)) return;
  const std::uintptr_t begin = address_of(reach.bytes) - reach.extent.shift;
  effects->by = by_;
  Touch& touch = effects->touches.emplace_back(Touch{{begin, begin + size}, {is_write}});
  if (is_write) std::memcpy(touch.before.data(), reach.bytes, std::min(size, kFlagBytes));
}

// What is lent as the destination keeps its old value until the wait.
void Transfer::move_bytes(const Reach& to, const Reach& from, std::size_t size) const {
  record(from, size, false);
  record(to, size, true);
  Effects* effects = Effects::current;
  const Interval source{address_of(from.bytes), address_of(from.bytes) + size};
  const Interval target{address_of(to.bytes), address_of(to.bytes) + size};
  Interval at_once = target;
  if (effects != nullptr && !source.overlaps(target)) {
    for (const Interval& part : from.is_lent ? HostOperand::parts_of(source) : std::vector<Interval>()) {
      effects->host_operands.emplace_back(part);
    }
    for (const Interval& part : to.is_lent ? HostOperand::parts_of(target) : std::vector<Interval>()) {
      effects->host_operands.emplace_back(part, std::string(from.bytes + (part.begin - target.begin), part.size()));
      (part.begin == target.begin ? at_once.begin : at_once.end) = part.begin == target.begin ? part.end : part.begin;
    }
  }
  std::memmove(bytes_at(at_once.begin), from.bytes + (at_once.begin - target.begin), at_once.size());
}

// Between two allocations that are followed, unwritten bytes stay so. Anywhere else, the program may look at them.
void Transfer::copy(const Reach& to, const Reach& from, std::size_t size) const {
  size = std::min({size, to.size, from.size});
  if (size == 0) return;
  move_bytes(to, from, size);
  WrittenBytes* source = from.extent.written;
  WrittenBytes* target = to.extent.written;
  std::vector<std::pair<std::size_t, std::size_t>> unwritten;
  const std::size_t end = from.offset + size;
  for (std::size_t at = from.offset; source != nullptr && (at = source->find(at, end, false)) != end;) {
    at = unwritten.emplace_back(at, source->find(at, end, true)).second;
  }
  if (target != nullptr) {
    target->assign(to.offset, to.offset + size, true);
    for (const auto& [first, last] : unwritten) {
      target->assign(first - from.offset + to.offset, last - from.offset + to.offset, false);
    }
  } else if (!unwritten.empty() && to.extent.kind != Extent::Kind::mapping) {
    const auto [first, last] = unwritten.front();
    report(Problem::uninitialized, false, from.extent.begin + first, last - first, from.extent);
    source->assign(from.offset, end, true);
  }
}

void Transfer::fill(void* to, std::string_view pattern, std::size_t size) const {
  const Reach target = destination(to, size);
  if (target.size == 0) return;
  record(target, target.size, true);
  for (std::size_t done = pattern.copy(target.bytes, target.size); done < target.size; done *= 2) {
    std::memcpy(target.bytes + done, target.bytes, std::min(done, target.size - done));
  }
  if (target.extent.written != nullptr) target.extent.written->assign(target.offset, target.offset + target.size, true);
}

}  // namespace zesim
