// The part of MissingWaits that judges the host's accesses and its system calls.
#include <dlfcn.h>

#include <cstring>

#include "simulator/checks/missing_waits.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/memory/checked_memory.hpp"
#include "simulator/system_calls/hooks.hpp"

namespace zesim {
namespace {

// The call is judged as an access of the host's, by making that access here.
bool before_system_call(const void* buffer, std::size_t size, bool is_write) {
  if (size == 0 || !checked_memory().is_for_host(address_of(buffer))) return false;
  const Interval bytes{address_of(buffer), address_of(buffer) + std::min<std::size_t>(size, INTPTR_MAX)};
  if (volatile char* byte = bytes_at(missing_waits().conflict_of_host(bytes, is_write))) {
    const char value = *byte;
    if (is_write) *byte = value;
  }
  missing_waits().lift_guards();
  return true;
}

}  // namespace

bool MissingWaits::intercepts_system_calls() {
  auto* hooks = static_cast<SystemCallHooks*>(dlsym(RTLD_DEFAULT, kSystemCallHooks));
  if (hooks == nullptr) return false;
  hooks->after = [] { missing_waits().restore_guards(); };
  hooks->before = before_system_call;
  return true;
}

bool MissingWaits::Unwaited::has_flag_in(const Interval& bytes) const {
  const auto overlaps = [&](const Interval& each) {
    return each.overlaps(bytes) && checked_memory().is_for_host(each.begin);
  };
  return std::ranges::any_of(flags, overlaps, &Flag::bytes) || std::ranges::any_of(for_host.of({true, true}), overlaps);
}

std::uintptr_t MissingWaits::conflict_of_host(const Interval& bytes, bool is_write) {
  const std::lock_guard lock(mutex_);
  for (const Unwaited& command : unwaited_) {
    if (const auto hit = command.footprint.conflict_with(bytes, {is_write})) {
      return std::max(bytes.begin, hit->bytes.begin);
    }
  }
  return 0;
}

void MissingWaits::show_true_flag() {
  const auto hidden = std::exchange(poll_.hidden, std::nullopt);
  const Interval& bytes = poll_.flag.bytes;
  if (hidden && std::memcmp(bytes_at(bytes.begin), poll_.flag.before.data(), bytes.size()) == 0) {
    std::memcpy(bytes_at(bytes.begin), hidden->data(), bytes.size());
  }
}

void MissingWaits::accept_poll() {
  tracer().withdraw(std::exchange(poll_.report, nullptr));
  Clock announced;
  for (const Unwaited& command : unwaited_) {
    if (poll_.has(command.number)) announced |= command.clock;
  }
  retire(announced);
}

// False if the address is in no flag. Otherwise the read is reported now, in case the program goes on to crash.
bool MissingWaits::goes_on_polling(const Unwaited& command, std::uintptr_t address, channel::Fault& fault) {
  const auto flag = std::ranges::find_if(command.flags, [&](const Flag& each) {
    return each.bytes.overlaps({address, address + 1});
  });
  if (flag == command.flags.end()) return false;
  if (std::ranges::none_of(unwaited_, [&](const Unwaited& each) { return poll_.has(each.number); })) {
    fault.is_provisional = true;
    poll_ = {.report = tracer().report(fault)};
  }
  constexpr int kRepeatsOfAPoll = 3;
  if (const std::pair read(command.number, flag->bytes); std::ranges::count(poll_.read, read) == 0) {
    poll_.read.push_back(read);
  } else if (++poll_.repeats == kRepeatsOfAPoll) {
    accept_poll();
    return true;
  }
  poll_.thread = std::this_thread::get_id();
  poll_.flag = *flag;
  std::memcpy(poll_.hidden.emplace().data(), bytes_at(flag->bytes.begin), flag->bytes.size());
  std::memcpy(bytes_at(flag->bytes.begin), flag->before.data(), flag->bytes.size());
  std::thread([this] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const std::lock_guard lock(mutex_);
    if (running_ == 0) guards_.raise();
  }).detach();
  return true;
}

bool MissingWaits::host_touches(std::uintptr_t address, bool is_write, const void* context) {
  if (!checked_memory().is_for_host(address)) return false;
  const std::lock_guard lock(mutex_);
  // Another thread may have lifted the guard meanwhile. Nothing else protects a live allocation, but the program
  // itself.
  if (!guards_.covers(address)) {
    thread_local std::pair<std::uintptr_t, std::uint64_t> tried;
    return std::exchange(tried, {address, latest_}) != std::pair(address, latest_);
  }
  const Interval byte{address, address + 1};
  const Interval page{round_down(address, kHostPageBytes), round_down(address, kHostPageBytes) + kHostPageBytes};
  for (auto command = unwaited_.rbegin(); command != unwaited_.rend(); ++command) {
    const auto hit = command->footprint.conflict_with(byte, {is_write});
    if (!hit) continue;
    guards_.lower();
    show_true_flag();
    channel::Fault fault{.access = access_at(channel::Problem::unordered, channel::By::host, is_write, address, 0),
                         .signal_context = context,
                         .earlier = command->as_earlier(hit->manner.is_write)};
    // The host's access may be atomic too, and then it orders what follows.
    const bool may_be_atomic = command->for_host.conflict_with(byte, {is_write}).has_value();
    if (may_be_atomic || is_write || !goes_on_polling(*command, address, fault)) {
      if (!may_be_atomic) tracer().report(fault);
      retire(command->clock);
    }
    if (running_ == 0) guards_.raise();
    if (poll_.hidden) PageGuards::open_page(address);
    return true;
  }

  // The access is harmless, but its page must stay open. So a look at a flag there would not be seen.
  Clock unseen;
  for (const Unwaited& command : unwaited_) {
    if (command.has_flag_in(page) && !poll_.has(command.number)) unseen |= command.clock;
  }
  if (std::ranges::any_of(unwaited_, [&](const Unwaited& each) { return unseen.has(each.number); })) {
    guards_.lower();
    retire(unseen);
    if (running_ == 0) guards_.raise();
  }
  PageGuards::open_page(address);
  return true;
}

}  // namespace zesim
