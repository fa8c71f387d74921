#include "report/phrases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "analysis/sites.hpp"
#include "api/balance_table.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "report/access_phrases.hpp"
#include "symbols/names.hpp"

namespace zeleak {
namespace {

// "0-3, 7"
template <class Number>
std::string runs_of(const std::set<Number>& numbers) {
  constexpr std::size_t kMostRuns = 12;
  std::vector<std::string> runs;
  for (auto first = numbers.begin(); first != numbers.end();) {
    if (runs.size() == kMostRuns) return fmt::format("{}, ... ({} in all)", fmt::join(runs, ", "), numbers.size());
    auto last = first;
    while (std::next(last) != numbers.end() && *std::next(last) - 1 == *last) ++last;
    runs.push_back(first == last ? fmt::format("{}", *first) : fmt::format("{}-{}", *first, *last));
    first = std::next(last);
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

template <class Number>
std::string listed(std::string_view noun, const std::set<Number>& numbers) {
  return fmt::format("{}{} {}", noun, numbers.size() == 1 ? "" : "s", runs_of(numbers));
}

// ` "a", "b", "c", ...`
template <class Readable>
std::string first_few(const std::set<std::string>& names, Readable readable) {
  constexpr std::size_t kMost = 3;
  std::string text;
  std::size_t shown = 0;
  for (const std::string& name : names) {
    if (shown == kMost) return text + ", ...";
    text += fmt::format("{}\"{}\"", shown++ == 0 ? " " : ", ", printable(readable(name)));
  }
  return text;
}

}  // namespace

std::string noun_of(const Finding& finding) {
  if (finding.slab) return "slab";
  if (finding.pool == kTorchPool) return "tensor";
  constexpr std::string_view kAllocator = "zeMemAlloc";
  const bool typed = finding.kind == Kind::memory && finding.function.starts_with(kAllocator);
  return (typed ? printable(lower_case(finding.function.substr(kAllocator.size()))) + " " : "") +
         std::string(noun_of(finding.kind));
}

std::string objects_of(const Finding& finding) {
  std::string text = counted(finding.amount.count, noun_of(finding));
  if (finding.slab) text += " of SYCL's pool";
  if (finding.kind == Kind::pool_block && finding.pool != kTorchPool) {
    text += fmt::format(" of pool \"{}\"", printable(finding.pool));
  }
  return text + first_few(finding.names, readable_kernel_name);
}

std::string headline(const Finding& finding) {
  if (is_seen_by_simulator(finding)) return access_headline(finding);
  const std::string function = printable(finding.function);
  const std::string_view type = name_of(finding.type);
  if (finding.type == FindingType::crash || finding.type == FindingType::hang) {
    return fmt::format("{} after {} failed", type, function);
  }
  const std::string times = finding.amount.count == 1 ? "" : fmt::format(", {} times", finding.amount.count);
  const std::string place =
      finding.devices.empty() ? on_device(std::nullopt) : "on " + listed("device", finding.devices);
  if (finding.type == FindingType::peak) return fmt::format("peak of {} {}", byte_size(finding.amount.bytes), place);
  if (finding.type == FindingType::out_of_memory && finding.amount.bytes != 0) {
    return fmt::format("{} in {}{}: {} asked for {}", type, function, times, byte_size(finding.amount.bytes), place);
  }
  if (finding.type != FindingType::leak && finding.type != FindingType::growth) {
    return fmt::format("{} in {}{}: {} {}", type, function, times, noun_of(finding.kind), meaning_of(finding.type));
  }
  const std::string_view opening = finding.type == FindingType::growth ? "growth to"
                                   : finding.live_when_ended           ? "live when it ended:"
                                   : finding.is_only_live()            ? "still live:"
                                                                       : "leak of";
  std::string text = fmt::format("{} {}", opening, objects_of(finding));
  if (finding.amount.bytes != 0) text += ", " + byte_size(finding.amount.bytes);
  if (!finding.devices.empty()) text += " " + place;
  return finding.kind == Kind::pool_block ? text : fmt::format("{}, from {}", text, function);
}

std::string whereabouts(const Finding& finding, const Report& report) {
  std::set<int> ranks;
  std::set<int> pids;
  for (const Share& share : finding.shares) {
    const Process& process = report.processes[share.process];
    (process.rank ? ranks : pids).insert(process.rank.value_or(process.pid));
  }
  std::vector<std::string> parts;
  if (!ranks.empty()) parts.push_back("on " + listed("rank", ranks));
  if (!pids.empty() && report.processes.size() > 1 && !finding.injected) parts.push_back("in " + listed("pid", pids));
  std::string text = fmt::format("{}", fmt::join(parts, " and "));
  return finding.labels.empty() ? text : text + (text.empty() ? "" : ", ") + during(finding.labels);
}

std::string during(const std::set<std::string>& labels) { return "during" + first_few(labels, std::identity()); }

std::string holder_words(const Finding& finding) {
  if (finding.lost_reference) return "no Python variable leads to it: native code holds a reference, or has lost one";
  return finding.held_by.empty() ? "" : "held by " + printable(finding.holder());
}

std::string heading_of(StackTitle title, const Finding& finding) {
  if (is_seen_by_simulator(finding) && title != StackTitle::submitted) {
    return title == StackTitle::created ? "allocated at" : "freed at";
  }
  const bool is_parents = title == StackTitle::destroyed && finding.type == FindingType::parent_destroyed_first;
  const std::string_view whose = title == StackTitle::submitted ? "the work was " : is_parents ? "its parent was " : "";
  return fmt::format("{}{} at", whose, row_of(title).word);
}

std::string function_of(const Frame& frame) {
  if (frame.language == Language::python) return printable(frame.function);
  return frame.function.empty() ? "??" : printable(short_name(frame.function));
}

std::string place_of(const Frame& frame) {
  if (!frame.file.empty()) {
    return printable(base_name(frame.file)) + (frame.line == 0 ? "" : fmt::format(":{}", frame.line));
  }
  if (frame.language == Language::kernel) return "(no debug info)";
  return fmt::format("{}{}{:#x}", printable(base_name(frame.module)), frame.module.empty() ? "" : "+", frame.offset);
}

std::string source_of(const Frame& frame) {
  return printable(fmt::format("{}", fmt::join(split(frame.source, "\t"), "  ")));
}

std::string fold_of(std::span<const Frame> frames) {
  constexpr std::size_t kMostNames = 4;
  std::vector<std::string_view> names;
  if (package_of(frames.front()).empty()) names.push_back(runtime_of(frames.front()));
  for (const Frame& frame : frames) {
    const std::string_view name = package_of(frame);
    if (!name.empty() && names.size() < kMostNames && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  const std::string others = fmt::format("{}", fmt::join(names.begin(), names.end() - 1, ", "));
  return printable(fmt::format("{} in {}{}{}", counted(frames.size(), "frame"), others, others.empty() ? "" : " and ",
                               names.back()));
}

std::string origin_of(const Stack& stack) {
  const Frame* frame = user_frame(stack);
  if (frame == nullptr) return "(no stack)";
  return frame->function.empty() ? place_of(*frame) : fmt::format("{} at {}", function_of(*frame), place_of(*frame));
}

std::string origin_and_caller_of(const Stack& stack) {
  const Frame* frame = user_frame(stack);
  if (frame == nullptr) return origin_of(stack);
  const Frame* end = stack.data() + stack.size();
  const Frame* caller = std::find_if(frame + 1, end, [](const Frame& each) { return runtime_of(each).empty(); });
  return origin_of(stack) + (caller == end ? "" : " <- " + place_of(*caller));
}

std::string ending_words(const Ending& ending) {
  switch (ending.how) {
    case Ending::How::exit:
      return fmt::format("exited with status {}", ending.number);
    case Ending::How::signal: {
      // The table, because sigabbrev_np needs glibc 2.32.
      constexpr std::string_view kNames[] = {"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                                             "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                                             "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                                             "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
      const auto index = static_cast<std::size_t>(ending.number - 1);
      return fmt::format(
          "was killed by signal {}{}", ending.number,
          index < std::size(kNames) ? fmt::format(" (SIG{}, {})", kNames[index], strsignal(ending.number)) : "");
    }
    case Ending::How::running:
      return "is still running";
    default:
      return "ended without running its exit handlers (a signal, _exit or exec)";
  }
}

std::string trouble_with_run(const Report& report, const Options& options) {
  if (report.verdict == Verdict::incomplete) {
    return printable(fmt::format("incomplete: {}", fmt::join(report.gaps, "; ")));
  }
  if (report.verdict == Verdict::idle && !options.allow_idle) return "idle: nothing was traced";
  return report.program && report.program->is_failure() ? "the command " + ending_words(*report.program) : "";
}

std::string name_of(const Process& process) {
  const std::string rank = process.rank ? fmt::format(", rank {}", *process.rank) : "";
  return fmt::format("{} (pid {}{})", process.command.empty() ? "?" : printable(process.command.front()), process.pid,
                     rank);
}

std::optional<std::size_t> shown_under(const Finding& finding, const Report& report) {
  if (!finding.parent) return std::nullopt;
  const Finding& parent = report.findings[*finding.parent];
  // A running program is meant to hold its context, and all that is of interest is below that.
  const bool in_use = has(parent.kind, trait::holds_everything) && !parent.shares.empty() &&
                      report.processes[parent.shares.front().process].ending.how == Ending::How::running;
  if (!finding.is_held()) return parent.is_open_and_unheld() && !in_use ? finding.parent : std::nullopt;
  return finding.parent;
}

std::string summary(const Report& report) {
  std::uint64_t leaks = 0;
  std::uint64_t errors = 0;
  std::uint64_t warnings = 0;
  std::uint64_t cut_off = 0;
  Amount leaked;
  Amount tensors;
  Amount others;  // that are live, and pass the gate
  for (const Finding& finding : report.findings) {
    if (!finding.is_open_and_unheld()) continue;
    if (finding.live_when_ended) {
      cut_off += finding.amount.count;
    } else if (finding.is_only_live()) {
      (finding.pool == kTorchPool ? tensors : others) +=
          {finding.amount.count, memory_of(finding.kind, finding.amount.bytes)};
    } else if (finding.type == FindingType::leak) {
      leaks += shown_under(finding, report) ? 0U : 1U;
      leaked += {finding.amount.count, memory_of(finding.kind, finding.amount.bytes)};
    } else {
      ++(finding.severity() == Severity::error ? errors : warnings);
    }
  }
  std::string text = counted(leaks, "leak");
  if (leaks != 0) {
    text += fmt::format(" ({}{})", counted(leaked.count, "object"),
                        leaked.bytes == 0 ? "" : ", " + byte_size(leaked.bytes));
  }
  if (cut_off != 0) {
    text = fmt::format("{}{} {}", leaks == 0 ? "" : text + ", ", counted(cut_off, "object"), kLiveWhenEnded);
  }
  text += ", " + counted(errors, "error");
  if (warnings != 0) text += ", " + counted(warnings, "warning");
  for (const auto& [live, noun] : {std::pair(tensors, "live tensor"), std::pair(others, "live object")}) {
    if (live.count == 0) continue;
    text += ", " + counted(live.count, noun) + (live.bytes == 0 ? "" : fmt::format(" ({})", byte_size(live.bytes)));
  }
  if (const std::string launches = checked_launches(report); !launches.empty()) text += ", " + launches;
  return text + " in " +
         (report.processes.size() == 1 ? name_of(report.processes.front())
                                       : counted(report.processes.size(), "process"));
}

std::vector<std::string> pool_lines(const Report& report) {
  std::map<std::string_view, PoolUse> pools;
  for (const Process& process : report.processes) {
    for (const auto& [name, use] : process.pools) pools[name] += use;
  }
  std::vector<std::string> lines;
  lines.reserve(pools.size());
  for (const auto& [name, use] : pools) {
    lines.push_back(fmt::format("pool \"{}\": {} used in {}, {} cached", printable(name), byte_size(use.used.bytes),
                                counted(use.used.count, "block"), byte_size(use.cached())));
  }
  return lines;
}

std::string table_of(const Report& report) {
  const auto add = [](PerFunction& sums, const Process::Counts& counts) {
    for (const auto& [name, count] : counts) {
      const auto function = function_named(name);
      if (function && index_of(*function) < sums.size()) sums[index_of(*function)] += count;
    }
  };
  Balance balance;
  for (const Process& process : report.processes) {
    add(balance.calls, process.calls);
    add(balance.logs, process.logs);
  }
  for (const Finding& finding : report.findings) {
    if (finding.type == FindingType::leak && finding.is_open()) {
      balance.leaked[index_of(finding.kind)] += finding.amount.count;
    }
  }
  return balance_table(balance);
}

}  // namespace zeleak
