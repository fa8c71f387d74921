#include "simulator/checks/recorder.hpp"

#include <cstring>
#include <unordered_map>

#include "simulator/checks/missing_waits.hpp"
#include "simulator/memory/pages.hpp"

namespace zesim {
namespace {

// In accesses.
constexpr std::int64_t kMostOfALaunch = 4 << 20;
constexpr std::int64_t kFirstCredit = 6 << 20;
constexpr std::int64_t kEarnedByALaunch = 64;
constexpr std::int64_t kShare = 4096;  // that a thread takes at once
// What a new run of bytes costs beside its access. It bounds their memory.
constexpr std::int64_t kCostOfARun = 8;

std::int64_t& credit_of(const Effects& effects) {
  auto& credits = immortal<std::unordered_map<std::uint64_t, std::int64_t>>();
  return credits.try_emplace(effects.origin.token ^ std::hash<std::string>()(effects.kernel), kFirstCredit)
      .first->second;
}

}  // namespace

// A line in debt records nothing until it has paid, and then a whole small launch rather than a part of each.
Recorder::Recorder(Effects& effects)
    : effects_(effects),
      credit_(credit_of(effects) += kEarnedByALaunch),
      granted_(missing_waits().has_unwaited_beside(effects.clock) ? kMostOfALaunch
               : credit_ > 0                                      ? std::clamp(credit_, 4 * kShare, kMostOfALaunch)
                                                                  : 0),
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

void Recorder::Part::add(const spirv::Site& site, std::uint64_t path, const Interval& bytes, const char* before) {
  std::size_t& latest = latest_[address_of(&site) / sizeof site % latest_.size()];
  if (latest < touches_.size()) {
    Touch& run = touches_[latest];
    if (run.site == &site && run.path == path && run.bytes.begin <= bytes.begin && bytes.begin <= run.bytes.end) {
      run.bytes.end = std::max(run.bytes.end, bytes.end);
      return;
    }
  }
  latest = touches_.size();
  left_ -= kCostOfARun;
  const Manner manner{site.use != spirv::Use::read, site.is_atomic};
  Touch& run = touches_.emplace_back(Touch{bytes, manner, {}, static_cast<std::uint32_t>(bytes.size()), &site, path});
  // An allocation has a margin, so this much can always be read.
  if (before != nullptr && manner.is_write) std::memcpy(run.before.data(), before, kFlagBytes);
}

bool Recorder::finish() {
  std::int64_t spent = granted_ - budget_;
  for (Part& part : parts_) {
    spent -= std::max<std::int64_t>(part.left_, 0);
    effects_.touches.insert(effects_.touches.end(), part.touches_.begin(), part.touches_.end());
  }
  credit_ = std::max(credit_ - spent, -kMostOfALaunch);
  return !is_cut_short_;
}

}  // namespace zesim
