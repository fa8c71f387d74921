// zeleak watch
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "analysis/from_snapshot.hpp"
#include "analysis/merger.hpp"
#include "analysis/sites.hpp"
#include "invocation.hpp"
#include "ledgers.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "preparation.hpp"
#include "report/live_view.hpp"
#include "supervision.hpp"
#include "terminal.hpp"

namespace zeleak::command {
namespace {

class Watcher {
 public:
  Watcher(pid_t pid, const Invocation& invocation)
      : pid_(pid),
        snapshots_(read_running(pid, ledger::Extent::objects)),
        start_ticks_(os::status_of(pid).value_or(os::ProcessStatus{}).start_ticks),
        options_(expanded_options(invocation.settings, pattern_facts(pid, "zeleak"))),
        symbolizer_(options_),
        updates_left_(invocation.updates == 0 ? UINT64_MAX : invocation.updates) {}

  // The processes are looked for each time, since a launcher's come and go. When none is left, the last picture stays.
  void update() {
    const auto status = os::status_of(pid_);
    ended_ = !status || status->ended || status->start_ticks != start_ticks_;
    --updates_left_;
    bool is_fresh = !std::exchange(is_shown_, true);
    try {
      if (!ended_) snapshots_ = read_running(pid_, ledger::Extent::objects);
      is_fresh = is_fresh || !ended_;
    } catch (const std::runtime_error&) {  // between two traced processes, or after the last
    }
    if (!is_fresh) return;
    Merger merger;
    for (const ledger::Snapshot& snapshot : snapshots_) {
      merger.add(report_of(snapshot, {Ending::How::running}, symbolizer_));
    }
    Report report = std::move(merger).finish();
    mark_allocators(report, options_.alloc_fn);
    view_.update(seconds_now(), snapshots_, report);
  }

  [[nodiscard]] bool is_done() const { return ended_ || updates_left_ == 0; }
  [[nodiscard]] bool process_ended() const { return ended_; }
  [[nodiscard]] const LiveView& view() const { return view_; }

 private:
  pid_t pid_;
  std::vector<ledger::Snapshot> snapshots_;
  std::uint64_t start_ticks_;
  Options options_;
  Symbolizer symbolizer_;
  LiveView view_;
  std::uint64_t updates_left_;
  bool ended_ = false;
  bool is_shown_ = false;
};

void watch_on_screen(Watcher& watcher, double interval) {
  Terminal terminal;
  for (watcher.update(); !watcher.is_done(); watcher.update()) {
    for (const double due = seconds_now() + interval; seconds_now() < due;) {
      Terminal::draw(watcher.view().lines(Terminal::size().rows, false));
      if (!terminal.wait(due - seconds_now())) return;
    }
  }
}

bool print_view(const Watcher& watcher) {
  constexpr std::size_t kRows = 40;
  return os::write_all(STDOUT_FILENO, fmt::format("{}\n\n", fmt::join(watcher.view().lines(kRows, true), "\n")));
}

}  // namespace

int watch(const Invocation& invocation) {
  const auto pid = invocation.operands.size() == 1 ? number_in<pid_t>(invocation.operands.front()) : std::nullopt;
  if (!pid) throw OptionError("watch needs the pid of a traced process, as in: zeleak watch 4711");
  Watcher watcher(*pid, invocation);
  if (isatty(STDOUT_FILENO) != 0) {
    watch_on_screen(watcher, invocation.interval);
    if (watcher.is_done()) print_view(watcher);  // the last picture would go with the screen
  } else {
    for (watcher.update(); print_view(watcher) && !watcher.is_done(); watcher.update()) {
      std::this_thread::sleep_for(std::chrono::duration<double>(invocation.interval));
    }
  }
  if (watcher.process_ended()) os::write_all(STDOUT_FILENO, fmt::format("zeleak: process {} has ended\n", *pid));
  return 0;
}

}  // namespace zeleak::command
