#include "simulator/checks/kernel_faults.hpp"

#include <algorithm>
#include <utility>

#include "simulator/checks/tracer.hpp"

namespace zesim {

std::vector<channel::KernelFrame> frames_of(const spirv::Sites& sites, const spirv::Site& site, std::uint64_t path) {
  const auto text = [](const auto& known) { return known ? known->c_str() : ""; };
  std::vector<channel::KernelFrame> frames;
  for (const spirv::Place* place : sites.stack_of(site, path)) {
    frames.push_back({text(place->function), text(place->file), place->line});
  }
  return frames;
}

void KernelFaults::add(const spirv::Site& site, std::uint64_t path, std::uint64_t number,
                       const channel::Access& access) {
  const std::lock_guard lock(mutex_);
  std::uint64_t& word = faulted_[number / 64];
  const std::uint64_t bit = std::uint64_t{1} << (number % 64);
  if ((std::exchange(word, word | bit) & bit) == 0) {
    Entry& entry = entries_[{&site, path, access.problem}];
    ++entry.count;
    if (number < entry.number) std::tie(entry.number, entry.access) = std::tie(number, access);
    return;
  }
  // `data[i] *= 2` reads first, but its write is what does the harm.
  for (auto& [key, entry] : entries_) {
    if (entry.number == number && entry.access.address == access.address) entry.access.is_write |= access.is_write;
  }
}

void KernelFaults::report(const spirv::Sites& sites, const std::string& kernel, const channel::Origin& origin) const {
  std::vector<const decltype(entries_)::value_type*> in_order;
  for (const auto& each : entries_) in_order.push_back(&each);
  std::ranges::sort(in_order, {}, [](const auto* each) { return each->second.number; });
  for (const auto* each : in_order) {
    const auto& [key, entry] = *each;
    const auto frames = frames_of(sites, *std::get<0>(key), std::get<1>(key));
    tracer().report({entry.access, entry.count, origin, kernel.c_str(), frames.data(), frames.size()});
  }
}

}  // namespace zesim
