#include "trials.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <list>

#include "ledgers.hpp"

namespace zeleak::command {
namespace {

// For traced descendants that outlive the command.
constexpr double kDescendantSeconds = 2;

bool has_exited(pid_t pid) {
  siginfo_t info{};
  waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT);
  return info.si_pid != 0;
}

bool has_running_process(const Job& job) try {
  return std::ranges::any_of(job.ledgers(), [](const std::string& path) {
    return ending_of(read_ledger(path, ledger::Extent::objects)).how == Ending::How::running;
  });
} catch (const std::runtime_error&) {
  return false;  // collecting will say what is wrong
}

std::string tail_of(const std::string& path) {
  constexpr std::streamoff kBytes = 2000;
  std::ifstream file(path, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - kBytes, 0));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

struct Trials::Running {
  Running(const Trials& trials, std::size_t variant, const Environment& extra)
      : index(variant),
        job(trials.invocation_.settings, trials.gate_, trials.setup_, extra),
        pid(job.start(trials.invocation_.operands, trials.supervision_, Job::Streams::captured)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { stop(); }

  Ending stop() {
    int status = 0;
    if (std::exchange(stopped, true)) return {};
    kill(-pid, SIGKILL);
    waitpid(pid, &status, 0);
    while (waitpid(-pid, nullptr, 0) > 0) {  // the rest of the group has become ours
    }
    return ending_from(status);
  }

  std::size_t index;
  Job job;
  double started = seconds_now();
  pid_t pid;
  std::optional<double> exited;
  bool stopped = false;
};

// A shell that execs this command leaves it its own children, which are not ours to kill.
Trials::Trials(const Invocation& invocation, const Gate& gate)
    : invocation_(invocation), gate_(gate), symbolizer_(gate.options), inherited_children_(Supervision::children()) {}

Trials::~Trials() {
  // Descendants that left their group have become our children, and theirs do when they die.
  try {
    for (bool found = true; std::exchange(found, false);) {
      for (const pid_t pid : Supervision::children()) {
        if (std::ranges::count(inherited_children_, pid) != 0 || kill(pid, SIGKILL) != 0) continue;
        found = waitpid(pid, nullptr, 0) == pid;
      }
    }
  } catch (const std::exception&) {  // without /proc they cannot be found
  }
  supervision_.let_signals_interrupt();
}

Trial Trials::finish(Running& running, bool timed_out) {
  const double seconds = seconds_now() - running.started;
  const Ending ending = running.stop();
  return {running.job.collect(symbolizer_, {{running.pid, ending}}), ending, timed_out, seconds,
          tail_of(running.job.output_path())};
}

void Trials::run(const std::vector<Environment>& variants, double timeout,
                 const std::function<void(std::size_t, Trial)>& finished) {
  constexpr double kPollSeconds = 0.05;
  std::list<Running> active;
  for (std::size_t next = 0; next < variants.size() || !active.empty();) {
    for (; next < variants.size() && active.size() < invocation_.jobs; ++next) {
      active.emplace_back(*this, next, variants[next]);
    }
    const int signal = supervision_.next_signal(kPollSeconds).si_signo;
    if (signal != 0 && signal != SIGCHLD) throw Interrupted(signal);

    active.remove_if([&](Running& running) {
      if (!running.exited && has_exited(running.pid)) running.exited = seconds_now();
      const bool timed_out = !running.exited && timeout > 0 && seconds_now() - running.started > timeout;
      const bool ended =
          running.exited && (seconds_now() - *running.exited > kDescendantSeconds || !has_running_process(running.job));
      if (timed_out || ended) finished(running.index, finish(running, timed_out));
      return timed_out || ended;
    });
  }
}

}  // namespace zeleak::command
