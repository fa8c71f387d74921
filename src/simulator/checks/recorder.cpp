#include "simulator/checks/recorder.hpp"

#include <cstring>
#include <map>

#include "simulator/checks/missing_waits.hpp"
#include "simulator/memory/checked_memory.hpp"

namespace zesim {
namespace {

// In accesses.
constexpr std::int64_t kMostOfALaunch = 4 << 20;
constexpr std::int64_t kLeastOfALaunch = 64 << 10;  // that it gets, and that it pays
constexpr std::int64_t kFirstCredit = 6 << 20;
constexpr std::int64_t kEarnedByALaunch = 16;
constexpr std::int64_t kShare = 4096;  // that a thread takes at once
// What a new run of bytes costs beside its access. It bounds their memory.
constexpr std::int64_t kCostOfARun = 8;

std::int64_t& credit_of(const Effects& effects) {
  using Line = std::tuple<std::uint64_t, std::size_t, bool>;
  const Line line{effects.origin.token, std::hash<std::string>()(effects.kernel),
                  missing_waits().has_unwaited_beside(effects.clock)};
  return immortal<std::map<Line, std::int64_t>>().try_emplace(line, kFirstCredit).first->second;
}

}  // namespace

// A line in debt records nothing until it has paid, and then a whole small launch rather than a part of each.
Recorder::Recorder(Effects& effects)
    : effects_(effects),
      credit_(credit_of(effects) += kEarnedByALaunch),
      granted_(credit_ > 0 ? std::clamp(credit_, kLeastOfALaunch, kMostOfALaunch) : 0),
      budget_(granted_),
      is_cut_short_(granted_ == 0) {}

Recorder::Part& Recorder::new_part() {
  const std::lock_guard lock(mutex_);
  return parts_.emplace_back(*this);
}

bool Recorder::Part::refill() {
  left_ = 0;
  if (recorder_.is_cut_short_.load(std::memory_order_relaxed)) return false;
  if (recorder_.budget_.fetch_sub(kShare) <= 0) {
    recorder_.is_cut_short_ = true;
    return false;
  }
  left_ = kShare;
  return true;
}

void Recorder::Part::add(const spirv::Site& site, std::uint64_t path, const Interval& bytes, const Extent& extent) {
  if (extend(site, path, bytes)) return;
  run_of(site) = {touches_.size(), extent.end(), extent.shift};
  left_ -= kCostOfARun;
  const Manner manner{site.use != spirv::Use::read, site.sharing != spirv::Sharing::none};
  Touch& run = touches_.emplace_back(Touch{bytes, manner, {}, static_cast<std::uint32_t>(bytes.size()), &site, path});
  // An allocation has a margin, so this much can always be read.
  if (manner.is_write && checked_memory().is_for_host(bytes.begin)) {
    std::memcpy(run.before.data(), bytes_at(bytes.begin), kFlagBytes);
  }
}

bool Recorder::finish() {
  std::int64_t spent = granted_ - budget_;
  for (Part& part : parts_) {
    spent -= std::max<std::int64_t>(part.left_, 0);
    effects_.touches.insert(effects_.touches.end(), part.touches_.begin(), part.touches_.end());
  }
  if (granted_ != 0) credit_ -= std::max(spent, kLeastOfALaunch);
  return !is_cut_short_;
}

}  // namespace zesim
