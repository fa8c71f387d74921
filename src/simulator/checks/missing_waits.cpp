#include "simulator/checks/missing_waits.hpp"

#include <pthread.h>

#include "simulator/checks/kernel_faults.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/memory/checked_memory.hpp"

namespace zesim {
namespace {

// Of all unwaited commands together.
constexpr std::size_t kMostIntervals = std::size_t{1} << 20;

}  // namespace

// Holds the lock, with all memory as the commands have left it.
class MissingWaits::Change {
 public:
  explicit Change(MissingWaits& all) : all_(all), lock_(all.mutex_) {
    all_.guards_.lower();
    // A thread that polls may see the true value now, unseen.
    if (all_.poll_.hidden && all_.poll_.thread != std::this_thread::get_id()) all_.accept_poll();
    all_.show_true_flag();
  }
  Change(const Change&) = delete;
  Change& operator=(const Change&) = delete;
  ~Change() {
    if (all_.running_ == 0) all_.guards_.raise();
  }

 private:
  MissingWaits& all_;
  std::lock_guard<std::mutex> lock_;
};

MissingWaits::MissingWaits() : guards_only_whole_pages_(!intercepts_system_calls() || tracer().is_rank()) {
  // A child has none of the parent's work to wait for.
  pthread_atfork([] { missing_waits().mutex_.lock(); }, [] { missing_waits().mutex_.unlock(); },
                 [] {
                   MissingWaits& all = missing_waits();
                   all.guards_.lower();
                   all.show_true_flag();
                   all.guards_ = {};
                   all.unwaited_.clear();
                   all.mutex_.unlock();
                 });
}

channel::Access MissingWaits::access_at(channel::Problem problem, channel::By by, bool is_write, std::uintptr_t address,
                                        std::size_t size) {
  const Extent extent = checked_memory().extents.around(address).value_or(Extent{});
  return {problem, by, is_write, address, size, extent.begin, extent.size};
}

void MissingWaits::start() {
  const Change change(*this);
  ++running_;
}

void MissingWaits::restore_guards() {
  const Change change(*this);
  --running_;
}

void MissingWaits::report_conflict(const Effects& effects, const Unwaited& earlier, const Touch& touch,
                                   const Footprint::Hit& hit) {
  const std::uintptr_t address = std::max(touch.bytes.begin, hit.bytes.begin);
  const std::size_t common = std::min(touch.bytes.end, hit.bytes.end) - address;
  channel::Fault fault{.access = access_at(channel::Problem::unordered, effects.by, touch.manner.is_write, address,
                                           touch.site != nullptr ? touch.size : common),
                       .origin = effects.origin,
                       .kernel = effects.kernel.c_str(),
                       .earlier = earlier.as_earlier(hit.manner.is_write)};
  std::vector<channel::KernelFrame> frames;
  if (effects.submission < earlier.submission) {  // an event has held it back
    std::swap(fault.origin, fault.earlier.origin);
    std::swap(fault.access.by, fault.earlier.by);
    std::swap(fault.access.is_write, fault.earlier.is_write);
    std::swap(fault.kernel, fault.earlier.kernel);
  } else if (touch.site != nullptr) {
    frames = frames_of(*effects.sites, *touch.site, touch.path);
  }
  fault.frames = frames.data();
  fault.frame_count = frames.size();
  tracer().report(fault);
}

// One is enough: the wait that mends it mostly mends the others too.
void MissingWaits::find_conflict(const Effects& effects) {
  for (auto earlier = unwaited_.rbegin(); earlier != unwaited_.rend(); ++earlier) {
    if (effects.clock.has(earlier->number)) continue;
    const Touch* lowest = nullptr;
    std::optional<Footprint::Hit> its_hit;
    const auto place = [](const Touch& touch, const Footprint::Hit& hit) {
      return std::tuple(std::max(touch.bytes.begin, hit.bytes.begin), !touch.manner.is_write, touch.site, touch.path);
    };
    for (const Touch& touch : effects.touches) {
      const auto hit = earlier->footprint.conflict_with(touch.bytes, touch.manner);
      if (!hit || (lowest != nullptr && place(*lowest, *its_hit) <= place(touch, *hit))) continue;
      lowest = &touch;
      its_hit = hit;
    }
    if (lowest == nullptr) continue;
    report_conflict(effects, *earlier, *lowest, *its_hit);
    return retire(earlier->clock);
  }
}

// The oldest commands count as waited for, so that a program that never waits runs in flat memory and time. Each
// command lowers and raises all guards, at a cost for each page.
void MissingWaits::finish(Effects& effects) {
  constexpr std::size_t kMostPagesRaised = std::size_t{1} << 16;
  const Change change(*this);
  --running_;
  find_conflict(effects);
  effects.clock.add(++latest_);
  if (!effects.touches.empty() || effects.may_set_unseen_flag) add(effects);
  while (!unwaited_.empty()) {
    const std::uint64_t age = latest_ - unwaited_.front().number;
    const bool is_too_much = age >= Clock::kWindow - 1 || intervals_ > kMostIntervals ||
                             guards_.size() > PageGuards::kMost || age * guards_.pages() > kMostPagesRaised;
    if (!is_too_much) break;
    retire(unwaited_.front().clock);
  }
}

void MissingWaits::add(Effects& effects) {
  Unwaited command{latest_, effects.submission, effects.origin, effects.by, std::move(effects.kernel), effects.clock};
  command.host_operands = std::move(effects.host_operands);
  for (const Touch& touch : effects.touches) {
    command.footprint.add(touch.manner, touch.bytes);
    if (touch.site != nullptr && touch.site->sharing == spirv::Sharing::system) {
      command.for_host.add(touch.manner, touch.bytes);
    }
  }
  command.footprint.finish();
  command.for_host.finish();
  for (const Touch& touch : effects.touches) {
    constexpr std::size_t kMostFlags = 1024;
    if (!touch.manner.is_write || touch.bytes.size() > kFlagBytes || !checked_memory().is_for_host(touch.bytes.begin)) {
      continue;
    }
    const bool stands_alone = command.footprint.conflict_with(touch.bytes, {})->bytes.size() <= kFlagBytes;
    if (stands_alone && command.flags.size() < kMostFlags) command.flags.push_back({touch.bytes, touch.before});
  }
  command.guards = guards_for(command.footprint, guards_only_whole_pages_);
  command.guards.resize(std::min(command.guards.size(), PageGuards::kMost / 2));

  // The host may learn of the command's end from a flag. If we could not see it look, we must assume that it has.
  const auto is_guarded = [&](const Interval& bytes) {
    return !checked_memory().is_for_host(bytes.begin) || std::ranges::any_of(command.guards, [&](const Guard& guard) {
      return guard.stops_reads && guard.pages.overlaps(bytes);
    });
  };
  const bool may_end_unseen = effects.may_set_unseen_flag ||
                              !std::ranges::all_of(command.flags, is_guarded, &Flag::bytes) ||
                              !std::ranges::all_of(command.for_host.of({true, true}), is_guarded);

  guards_.add(command.guards);
  intervals_ += command.footprint.intervals();
  unwaited_.push_back(std::move(command));
  if (may_end_unseen) retire(effects.clock);
}

void MissingWaits::settle(Unwaited& command, const HostOperand& operand) {
  if (operand.settle() || std::exchange(command.has_lost_operand, true)) return;
  const bool is_write = !operand.incoming.empty();
  tracer().report(
      {.access = {channel::Problem::changed, command.by, is_write, operand.bytes.begin, operand.bytes.size()},
       .origin = command.origin,
       .earlier = command.as_earlier(is_write)});
}

void MissingWaits::settle_host_operands(const Interval& bytes) {
  const std::lock_guard lock(mutex_);
  for (Unwaited& command : unwaited_) {
    std::erase_if(command.host_operands, [&](const HostOperand& operand) {
      if (operand.bytes.overlaps(bytes)) settle(command, operand);
      return operand.bytes.overlaps(bytes);
    });
  }
}

// It takes a copy, since the clock may be that of a command that goes.
void MissingWaits::retire(Clock clock) {
  const auto goes = [&](const Unwaited& command) { return clock.has(command.number); };
  for (Unwaited& command : unwaited_) {
    if (!goes(command)) continue;
    for (const HostOperand& operand : command.host_operands) settle(command, operand);
    guards_.remove(command.guards);
    intervals_ -= command.footprint.intervals();
  }
  while (!unwaited_.empty() && goes(unwaited_.front())) unwaited_.pop_front();  // the usual case, which moves nothing
  std::erase_if(unwaited_, goes);
}

void MissingWaits::observe(const Clock& clock) {
  if (latest_unwaited_in(clock) == 0) return;
  const Change change(*this);
  retire(clock);
}

void MissingWaits::release(const Interval& bytes, const std::optional<channel::Origin>& origin) {
  const Change change(*this);
  Clock users;
  bool is_reported = !origin;
  for (auto command = unwaited_.rbegin(); command != unwaited_.rend(); ++command) {
    const auto hit = command->footprint.conflict_with(bytes, {true});
    if (!hit) continue;
    users |= command->clock;
    if (std::exchange(is_reported, true)) continue;
    tracer().report(
        {.access = access_at(channel::Problem::freed_under_it, command->by, hit->manner.is_write, hit->bytes.begin, 0),
         .origin = *origin,
         .kernel = command->kernel.c_str(),
         .earlier = command->as_earlier(hit->manner.is_write)});
  }
  retire(users);
}

std::uint64_t MissingWaits::latest_unwaited_in(const Clock& clock) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::find_if(unwaited_.rbegin(), unwaited_.rend(), [&](const Unwaited& each) { return clock.has(each.number); });
  return found == unwaited_.rend() ? 0 : found->number;
}

bool MissingWaits::has_unwaited_beside(const Clock& clock) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(unwaited_, [&](const Unwaited& each) { return !clock.has(each.number); });
}

std::uint64_t MissingWaits::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace zesim
