// The bad accesses of one launch. The CPU runtime's threads add them, in any order.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "channel.hpp"
#include "simulator/spirv/sites.hpp"

namespace zesim {

std::vector<channel::KernelFrame> frames_of(const spirv::Sites& sites, const spirv::Site& site, std::uint64_t path);

class KernelFaults {
 public:
  // Only the first of each work-item counts, since the others mostly follow from the same mistake. `number` is that of
  // the work-item in its launch.
  void add(const spirv::Site& site, std::uint64_t path, std::uint64_t number, const channel::Access& access);
  // When the kernel has ended.
  void report(const spirv::Sites& sites, const std::string& kernel, const channel::Origin& origin) const;

 private:
  struct Entry {
    std::uint64_t number = UINT64_MAX;  // the lowest, so that every run shows the same
    std::uint64_t count = 0;
    channel::Access access;
  };

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::uint64_t> faulted_;  // a bit for each work-item
  std::map<std::tuple<const spirv::Site*, std::uint64_t, channel::Problem>, Entry> entries_;
};

}  // namespace zesim
