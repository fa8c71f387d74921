#include "report/crash_phrases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "report/phrases.hpp"

namespace zeleak {
namespace {

// A shell or a launcher passes its child's signal on as 128 plus its number.
bool is_crash(const Ending& ending) {
  constexpr int kShellBase = 128;
  const int signal = ending.how == Ending::How::signal ? ending.number : ending.number - kShellBase;
  return std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}, signal) != 0;
}

}  // namespace

std::vector<std::string> crash_lines(const Report& report) {
  constexpr std::size_t kMostProcesses = 10;
  std::vector<bool> was_cut_off(report.processes.size());
  for (const Finding& finding : report.findings) {
    for (const Share& share : finding.shares) {
      was_cut_off[share.process] = was_cut_off[share.process] || finding.live_when_ended;
    }
  }
  std::vector<std::string> lines;
  std::size_t count = 0;
  bool has_crash = false;
  for (std::size_t i = 0; i < report.processes.size(); ++i) {
    const Process& process = report.processes[i];
    if (process.ending.how != Ending::How::signal && !was_cut_off[i]) continue;
    has_crash = has_crash || is_crash(process.ending) || (report.program && is_crash(*report.program));
    if (++count <= kMostProcesses) {
      lines.push_back(fmt::format("{} {}", name_of(process), ending_words(process.ending)));
    }
  }
  if (count > kMostProcesses) {
    lines.push_back(fmt::format("and so did {} more, which are in the JSON report", count - kMostProcesses));
  }
  if (has_crash) {
    lines.emplace_back(
        "to find where it crashed, use zeleak run -- gdb --args PROGRAM; if a kernel may be the cause, add "
        "--simulate-kernels");
  }
  return lines;
}

std::vector<std::string> live_when_ended_lines(const Report& report) {
  constexpr std::size_t kMostSites = 5;
  std::vector<const Finding*> sites;
  Amount total;
  for (const Finding& finding : report.findings) {
    if (!finding.live_when_ended || !finding.is_open_and_unheld()) continue;
    sites.push_back(&finding);
    total += {finding.amount.count, memory_of(finding.kind, finding.amount.bytes)};
  }
  if (sites.empty()) return {};
  std::ranges::stable_sort(sites, std::greater(), [](const Finding* site) {
    return std::pair(memory_of(site->kind, site->amount.bytes), site->amount.count);
  });
  const std::span shown = std::span(sites).first(std::min(sites.size(), kMostSites));
  std::size_t width = 0;
  for (const Finding* site : shown) width = std::max(width, objects_of(*site).size());
  std::vector<std::string> lines{fmt::format("{}: {}{}", kLiveWhenEnded, counted(total.count, "object"),
                                             total.bytes == 0 ? "" : ", " + byte_size(total.bytes))};
  for (const Finding* site : shown) {
    const std::string where = whereabouts(*site, report);
    lines.push_back(fmt::format("    {:>11}  {:<{}}   {}{}{}",
                                site->amount.bytes == 0 ? "" : byte_size(site->amount.bytes), objects_of(*site), width,
                                origin_and_caller_of(site->stack), where.empty() ? "" : ", ", where));
  }
  if (sites.size() > shown.size()) {
    lines.push_back(
        fmt::format("    ... and {}, in the JSON report", counted(sites.size() - shown.size(), "more site")));
  }
  return lines;
}

}  // namespace zeleak
