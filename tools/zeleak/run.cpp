// zeleak run
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dead_ends.hpp"
#include "delivery.hpp"
#include "invocation.hpp"
#include "job.hpp"
#include "os/process.hpp"
#include "preparation.hpp"
#include "report/text.hpp"
#include "sampler.hpp"
#include "untraced.hpp"

namespace zeleak::command {
namespace {

// Helpers such as Python's resource tracker end just after the program does.
constexpr double kGraceSeconds = 1;

// Says whether any child is left.
bool reap(std::map<pid_t, Ending>& endings) {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &status, WNOHANG)) > 0) endings[ended] = ending_from(status);
  return ended == 0;
}

// The terminal sends Ctrl-C to the whole foreground group, the program included, but a hang-up to its leader alone.
bool should_forward(const siginfo_t& signal, pid_t program) {
  if (signal.si_signo == 0 || signal.si_signo == SIGCHLD) return false;
  if (signal.si_code != SI_KERNEL) return signal.si_pid != program;
  return (signal.si_signo != SIGINT && signal.si_signo != SIGQUIT) || getpgid(program) != getpgrp();
}

std::map<pid_t, Ending> wait_for(pid_t program, const Supervision& supervision, Sampler& sampler,
                                 UntracedDescendants& untraced) {
  std::map<pid_t, Ending> endings;
  while (reap(endings) && !endings.contains(program)) {
    const siginfo_t signal = supervision.next_signal(std::min(sampler.sample_if_due(), untraced.look_if_due()));
    if (should_forward(signal, program)) kill(program, signal.si_signo);
  }
  const double deadline = seconds_now() + kGraceSeconds;
  while (reap(endings) && supervision.next_signal(deadline - seconds_now()).si_signo == SIGCHLD) {
  }
  return endings;
}

void note_stragglers(Report& report, std::map<pid_t, Ending>& endings) {
  if (!reap(endings)) return;
  for (const pid_t pid : Supervision::children()) {
    if (std::ranges::count(report.processes, pid, &Process::pid) != 0) continue;  // traced, and reported as running
    const std::vector<std::string> command = os::command_of(pid);
    report.notes.push_back(fmt::format("the descendant {} (pid {}) is still running, and is traced no further",
                                       command.empty() ? "?" : command.front(), pid));
  }
}

}  // namespace

int run(const Invocation& invocation) {
  const std::vector<std::string>& command = invocation.operands;
  if (command.empty()) throw OptionError("run needs a command, as in: zeleak run -- ./app");
  PatternFacts facts = pattern_facts(getpid(), command.front());
  Gate gate = prepare_gate(invocation.settings, facts);

  const Supervision supervision;
  const Job job(invocation.settings, gate, set_up_simulation(command, gate.options));
  Sampler sampler(job);
  facts.pid = job.start(command, supervision, Job::Streams::shared);
  gate.options = expanded_options(invocation.settings, facts);  // now that %p is known
  UntracedDescendants untraced;
  std::map<pid_t, Ending> endings = wait_for(facts.pid, supervision, sampler, untraced);

  supervision.let_signals_interrupt();
  Symbolizer symbolizer(gate.options);
  Job::Outcome outcome = job.collect(symbolizer, endings, sampler.finish());
  Report& report = outcome.report;
  report.program = endings.at(facts.pid);
  note_stragglers(report, endings);
  std::ranges::move(untraced.notes(), std::back_inserter(report.notes));
  explain_dead_end(report, command, gate.options);
  if (const auto& wanted = gate.options.fail; wanted && !outcome.injected) {
    report.notes.push_back(fmt::format("nothing was made to fail: no process made call {} of {}", wanted->number,
                                       name_of(wanted->function)));
  }
  judge(report, gate);
  // One launcher for each rank is one run too.
  const auto shared = SharedNames::of(getpid(), lacks_wanted_rank(invocation.settings, facts.environment));
  return deliver(report, text_of(report, text_style(gate.options)), gate.options, {shared});
}

}  // namespace zeleak::command
