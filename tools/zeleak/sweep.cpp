// zeleak sweep
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "analysis/comparison.hpp"
#include "analysis/merger.hpp"
#include "dead_ends.hpp"
#include "delivery.hpp"
#include "os/descriptor.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "preparation.hpp"
#include "protocol.hpp"
#include "report/phrases.hpp"
#include "report/text.hpp"
#include "trials.hpp"

namespace zeleak::command {
namespace {

using Target = std::pair<FunctionId, std::uint64_t>;

std::string text_of(const Target& target) { return fmt::format("{}:{}", name_of(target.first), target.second); }

std::set<FunctionId> functions_named(const std::vector<std::string>& names) {
  std::set<FunctionId> functions;
  for (const std::string& name : names) {
    const auto function = function_named(trimmed(name));
    if (!function || row_of(*function).role != Role::acquire) {
      throw OptionError(
          fmt::format("bad value {:?} for only: it accepts create and link functions, such as zeEventCreate", name));
    }
    functions.insert(*function);
  }
  return functions;
}

// The second call too, because that is where a collection is half built.
std::vector<Target> targets_among(const std::vector<ledger::SweepSite>& sites, const std::set<FunctionId>& only) {
  std::set<Target> targets;
  for (const ledger::SweepSite& site : sites) {
    if (!only.empty() && !only.contains(site.function)) continue;
    targets.emplace(site.function, site.first_call);
    if (site.second_call != 0) targets.emplace(site.function, site.second_call);
  }
  return {targets.begin(), targets.end()};
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_-+=:,./%@", {&letter, 1});
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  if (printable(word) == word) return fmt::format("'{}'", fmt::join(split(word, "'"), R"('\'')"));
  // A report cannot hold these bytes as they are, and between $' and ' the shell reads \xNN.
  std::string escaped;
  for (const char letter : word) {
    escaped += letter == '\\' || letter == '\'' ? std::string{'\\', letter} : std::string{letter};
  }
  return fmt::format("$'{}'", printable(escaped));
}

std::string reproduction(const Invocation& invocation, const Target& target) {
  std::vector<std::string> words{"zeleak", "run", "--fail=" + text_of(target)};
  for (const auto& [option, values] : invocation.settings) {
    if (option->stage == Stage::report || option->names_files()) continue;
    words.push_back(fmt::format("--{}{}", option->name, values.back() == "true" ? "" : "=" + values.back()));
  }
  words.emplace_back("--");
  words.insert(words.end(), invocation.operands.begin(), invocation.operands.end());
  std::ranges::transform(words, words.begin(), shell_word);
  return fmt::format("{}", fmt::join(words, " "));
}

std::size_t unfinished_processes(const Report& report) {
  return static_cast<std::size_t>(
      std::ranges::count(report.processes, Ending::How::unknown, [](const Process& p) { return p.ending.how; }));
}

// What a run with one failed call has that the plain run had not.
Report difference(Trial trial, const Injected& injected, FunctionId function, const Report& plain) {
  Report report = std::move(trial.outcome.report);
  // Behind a shell or mpirun, a signal shows only as a process that never reached exit, and perhaps as 128+N.
  const bool lost_process = unfinished_processes(report) > unfinished_processes(plain);
  Ending ending = trial.ending;
  if (lost_process && ending.how == Ending::How::exit && ending.number > kStatusSignalBase &&
      ending.number < kStatusSignalBase + NSIG) {
    ending = {Ending::How::signal, ending.number - kStatusSignalBase};
  }
  const bool killed = ending.how == Ending::How::signal;

  report.findings = gains(plain.findings, report.findings);
  if (killed || lost_process) {
    // A process that was cut short dropped nothing: it never got to clean up.
    drop_findings(report.findings, [](const Finding& finding) { return finding.type == FindingType::leak; });
    if (trial.timed_out || (killed && ending.number != SIGABRT)) {
      report.findings.push_back(
          {.type = trial.timed_out ? FindingType::hang : FindingType::crash,
           .kind = row_of(function).kind,
           .function = injected.function,
           .amount = {1, 0},
           .stack = injected.stack,
           .shares = {{0, 1}},
           .detail = trial.timed_out ? fmt::format("the program was still running after {:.1f} s", trial.seconds)
                                     : "the program " + ending_words(ending)});
    } else {
      report.gave_up.push_back(injected);
    }
  }
  for (Finding& finding : report.findings) finding.injected = injected;
  if (report.findings.empty()) report.processes.clear();
  return report;
}

void show_progress(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  if (isatty(STDERR_FILENO) == 0) return;
  const std::string bar = done == total ? ""
                                        : fmt::format("zeleak: [{:<{}}] {}/{} runs",
                                                      std::string(done * kWidth / total, '#'), kWidth, done, total);
  os::write_all(STDERR_FILENO, "\r\x1b[K" + bar);
}

Trial plain_run(Trials& trials, const Invocation& invocation) {
  Trial plain;
  trials.run({{{std::string(kLearnSitesVariable), "1"}, {"ZELEAK_FAIL", ""}}}, invocation.timeout,
             [&](std::size_t /*index*/, Trial trial) { plain = std::move(trial); });
  if (plain.ending.is_failure()) {
    for (std::string_view line : split(trimmed(plain.last_output), "\n")) {
      if (!line.empty()) complain(fmt::format("| {}", line));
    }
  }
  if (plain.timed_out) {
    throw std::runtime_error("the plain run, with nothing made to fail, did not end within the timeout");
  }
  return plain;
}

Report sweep_report(const Invocation& invocation, const Gate& gate) {
  const std::set<FunctionId> only = functions_named(invocation.only);
  Trials trials(invocation, gate);
  const Trial plain = plain_run(trials, invocation);
  const Report& reference = plain.outcome.report;
  const std::vector<Target> targets =
      plain.ending.is_failure() ? std::vector<Target>() : targets_among(plain.outcome.sites, only);

  std::vector<Environment> variants;
  variants.reserve(targets.size());
  for (const Target& target : targets) variants.push_back({{"ZELEAK_FAIL", text_of(target)}});
  std::vector<Report> parts(targets.size());  // merged in the order of the targets, however the runs finish
  std::size_t done = 0;
  std::size_t reached = 0;
  show_progress(done, targets.size());
  trials.run(
      variants, invocation.timeout > 0 ? invocation.timeout : 10 + 10 * plain.seconds, [&](std::size_t i, Trial trial) {
        if (auto injected = trial.outcome.injected) {
          ++reached;
          injected->command = reproduction(invocation, targets[i]);
          parts[i] = difference(std::move(trial), *injected, targets[i].first, reference);
        } else {
          parts[i].notes.push_back(
              fmt::format("{} was not tried: this time the program did not make that call", text_of(targets[i])));
        }
        show_progress(++done, targets.size());
      });

  Merger merger;
  merger.add({.traced = reference.traced,
              .layers = reference.layers,
              .processes = reference.processes,
              .gaps = reference.gaps,
              .notes = reference.notes});
  for (Report& part : parts) merger.add(std::move(part));
  if (plain.ending.is_failure()) {
    merger.add_note("the plain run failed, so nothing was swept");
  } else if (targets.empty() && !only.empty()) {
    merger.add_gap("the program calls none of the functions that --only names, so nothing was swept");
  } else if (!targets.empty() && reached == 0) {
    merger.add_gap(
        "the program made none of the calls of its first run again, so nothing was swept; if it keeps a "
        "cache, have the command remove that first");
  } else if (reference.traced) {
    merger.add_note(
        fmt::format("made {} fail, one a run; what the plain run had too is left out", counted(reached, "call")));
  }
  Report report = std::move(merger).finish();
  report.program = plain.ending;
  explain_dead_end(report, invocation.operands, gate.options);
  return report;
}

}  // namespace

int sweep(const Invocation& invocation) try {
  if (invocation.operands.empty()) throw OptionError("sweep needs a command, as in: zeleak sweep -- ./app");
  const Gate gate = prepare_gate(invocation.settings, pattern_facts(getpid(), invocation.operands.front()));
  if (gate.options.fail) {
    throw OptionError("sweep chooses the calls that fail; use --only to narrow it, or zeleak run --fail");
  }
  Report report = sweep_report(invocation, gate);
  judge(report, gate);
  // A table summed over many runs would describe none of them, and how each ended is in its findings.
  TextStyle style = text_style(gate.options);
  style.single_run = false;
  return deliver(report, text_of(report, style), gate.options);
} catch (const Interrupted& interruption) {
  show_progress(0, 0);
  complain("the sweep was interrupted");
  return kStatusSignalBase + interruption.signal;
}

}  // namespace zeleak::command
