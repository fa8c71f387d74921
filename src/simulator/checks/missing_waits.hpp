// Finds two accesses to the same bytes that nothing orders. Any thread may call in, with or without the lock.
//
// A command still runs as soon as it may, so no program can hang here. But it stays "unwaited", with the bytes that it
// touched, until the program has seen it end: by a wait, or by a query that said so. Until then, a command that is not
// ordered after it must not conflict with it, and neither must the host.
#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "simulator/checks/effects.hpp"
#include "simulator/checks/page_guards.hpp"
#include "simulator/core/immortal.hpp"

namespace zesim {

class MissingWaits {
 public:
  MissingWaits();

  // Around a command's action. `finish` reports its conflict, if it has one, and adds it to its own clock.
  void start();
  void finish(Effects& effects);
  // Before a copy touches ordinary memory, which an earlier copy may be holding bytes back from.
  void settle_host_operands(const Interval& bytes);

  // The program knows that these have ended.
  void observe(const Clock& clock);
  // Before memory is given back. With an origin, a command that touches it is reported; without, it has been waited
  // for.
  void release(const Interval& bytes, const std::optional<channel::Origin>& origin);

  // The latest of these that is unwaited, or 0; and whether there is one that is not among them.
  [[nodiscard]] std::uint64_t latest_unwaited_in(const Clock& clock);
  [[nodiscard]] bool has_unwaited_beside(const Clock& clock);
  [[nodiscard]] std::uint64_t latest();

  // From the handler of SIGSEGV. False if no guard was the cause.
  bool host_touches(std::uintptr_t address, bool is_write, const void* context);
  // Around a system call that is given these bytes. The first returns a byte at which the call conflicts, or 0.
  std::uintptr_t conflict_of_host(const Interval& bytes, bool is_write);
  void lift_guards() { start(); }
  void restore_guards();

 private:
  // A small write to memory that the host can read.
  struct Flag {
    Interval bytes;
    std::array<char, kFlagBytes> before{};
  };

  struct Unwaited {
    std::uint64_t number = 0;
    std::uint64_t submission = 0;
    channel::Origin origin;
    channel::By by{};
    std::string kernel;
    Clock clock;  // with itself
    Footprint footprint;
    std::vector<Guard> guards;
    std::vector<Flag> flags;
    Footprint for_host;  // the part of the footprint that the host may touch atomically
    std::vector<HostOperand> host_operands;
    bool has_lost_operand = false;

    [[nodiscard]] channel::Earlier as_earlier(bool is_write) const { return {origin, by, is_write, kernel.c_str()}; }
    [[nodiscard]] bool has_flag_in(const Interval& bytes) const;
  };

  // The host has read a flag. That is a mistake unless it goes on reading, so it is shown the old value for a while.
  struct Poll {
    std::vector<std::pair<std::uint64_t, Interval>> read;  // each flag that it has read, with its command
    int repeats = 0;
    void* report = nullptr;
    std::thread::id thread;
    Flag flag;                                           // the latest
    std::optional<std::array<char, kFlagBytes>> hidden;  // its true value, while the old one is in its place

    [[nodiscard]] bool has(std::uint64_t command) const {
      return std::ranges::any_of(read, [&](const auto& each) { return each.first == command; });
    }
  };

  class Change;
  static channel::Access access_at(channel::Problem problem, channel::By by, bool is_write, std::uintptr_t address,
                                   std::size_t size);
  static bool intercepts_system_calls();
  void report_conflict(const Effects& effects, const Unwaited& earlier, const Touch& touch, const Footprint::Hit& hit);
  void add(Effects& effects);
  void find_conflict(const Effects& effects);
  static void settle(Unwaited& command, const HostOperand& operand);
  void retire(Clock clock);
  bool goes_on_polling(const Unwaited& command, std::uintptr_t address, channel::Fault& fault);
  void show_true_flag();
  void accept_poll();

  std::mutex mutex_;
  std::deque<Unwaited> unwaited_;  // in order of their numbers
  std::uint64_t latest_ = 0;
  std::size_t intervals_ = 0;
  PageGuards guards_;
  bool guards_only_whole_pages_;
  unsigned running_ = 0;  // commands and system calls, during which the guards are down
  Poll poll_;
};

inline MissingWaits& missing_waits() { return immortal<MissingWaits>(); }

}  // namespace zesim
