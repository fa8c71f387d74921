#include "preload/exit/reporting.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "ledger/read/snapshot.hpp"
#include "os/text.hpp"
#include "preload/exit/bare_report.hpp"
#include "preload/exit/crash_guard.hpp"
#include "preload/exit/reporter.hpp"
#include "preload/process/startup.hpp"
#include "protocol.hpp"

namespace zeleak::preload {
namespace {

using ledger::Snapshot;

Snapshot own_snapshot(const Process& process, ledger::Period period = {},
                      ledger::Extent extent = ledger::Extent::past) {
  os::Descriptor owner;
  return ledger::read_snapshot(process.writer()->region.open_for_reading(owner), period, extent);
}

bool passes_max_peak(const Snapshot& snapshot, const Options& options) {
  return options.max_peak && std::ranges::any_of(snapshot.peaks, [&](const ledger::DevicePeak& peak) {
           return peak.device != ledger::kNoDevice && peak.bytes > *options.max_peak;
         });
}

bool has_only_its_table(const Snapshot& snapshot, const Options& options) {
  return snapshot.groups.empty() && snapshot.errors.empty() && snapshot.gaps.empty() && snapshot.notes.empty() &&
         snapshot.failed_allocations.empty() && snapshot.freed_while_exported.count == 0 &&
         !passes_max_peak(snapshot, options);
}

Snapshot objects_of(const Process& process, ledger::Period period) {
  Snapshot snapshot = own_snapshot(process, period, ledger::Extent::objects);
  snapshot.errors.clear();
  return snapshot;
}

std::size_t objects_in(std::span<const ledger::ObjectGroup* const> groups, bool with_ignored) {
  std::size_t count = 0;
  for (const ledger::ObjectGroup* group : groups) count += with_ignored || !group->ignored ? group->count : 0;
  return count;
}

// Runs `zeleak report` on this process's ledger, with its options.
int ask_command(const Process& process, std::string_view request, int output = -1, std::optional<int> error = {}) {
  std::vector<std::string> arguments{"zeleak", "report", fmt::format("{}={}", kRequestFlag, request)};
  for (const auto& [option, values] : process.settings()) {
    if (option->stage != Stage::report) continue;
    for (const std::string& value : values) {
      arguments.push_back(
          fmt::format("--{}={}", option->name, option->names_files() ? literal_file_pattern(value) : value));
    }
  }
  // Nothing else of the program's environment: its LD_PRELOAD and LD_LIBRARY_PATH are not meant for the command.
  std::vector<std::string> environment;
  for (const auto& [name, value] : process.environment()) {
    const bool is_for_downloads = name.starts_with("DEBUGINFOD_") || name == "HOME" || name == "XDG_CACHE_HOME" ||
                                  lower_case(name).ends_with("_proxy");
    if (name == "NO_COLOR" || name == "TERM" || name == kRunDirVariable || is_for_downloads) {
      environment.push_back(fmt::format("{}={}", name, value));
    }
  }
  os::Descriptor owner;
  const int ledger = process.writer() != nullptr ? process.writer()->region.open_for_reading(owner) : -1;
  const int status = run_reporter(arguments, environment, {ledger, output, error.value_or(process.error_stream())});
  if (status != 0 && status != kStatusFindings && status != kStatusIncomplete && status != kStatusFailed) {
    throw std::runtime_error(fmt::format("the zeleak command ended with status {}", status));
  }
  return status;
}

std::string ask_command_for_text(const Process& process, std::string_view request, std::optional<int> error = {}) {
  constexpr std::size_t kLimit = std::size_t{1} << 20;
  const auto output = os::Descriptor::in_memory("zeleak.answer");
  if (ask_command(process, request, output.get(), error) != 0) throw std::runtime_error("the zeleak command failed");
  return os::read_all(output.get(), "the command's answer", kLimit);
}

std::size_t pass_answer_on(const Process& process, std::string_view request, int fd) try {
  if (ask_command(process, request, fd) != 0) throw std::runtime_error("the zeleak command failed");
  return 0;
} catch (const std::exception& error) {
  os::write_all(fd, error.what());
  return 1;
}

bool names_report_files(const Process& process) {
  return std::ranges::any_of(process.settings(), [](const auto& entry) {
    const auto& [option, values] = entry;
    return option->stage == Stage::report && option->names_files() && !values.empty();
  });
}

// Without the command no rule or baseline applies, so this fails wherever the command would, and maybe more often.
int bare_verdict(const Snapshot& snapshot, const Options& options) {
  if (!snapshot.gaps.empty()) return kStatusIncomplete;
  const bool leaks = std::ranges::any_of(bare_leaks(snapshot), [&](const ledger::ObjectGroup* group) {
    return !group->ignored && options.fails_on(FindingType::leak, group->kind, snapshot.names.at(group->pool));
  });
  const bool errors = std::ranges::any_of(snapshot.errors, [&](const auto& error) {
    return options.fails_on(error.type) || options.fails_on(error.gate_type());
  });
  const bool lacked_memory =
      options.fails_on(FindingType::out_of_memory) &&
      std::ranges::any_of(snapshot.failed_allocations, [](const ledger::FailedAllocation& failed_allocation) {
        return failed_allocation.failures > failed_allocation.made_good;
      });
  return leaks || errors || lacked_memory || passes_max_peak(snapshot, options) ? kStatusFindings : 0;
}

void note_if_ledger_is_lost(tracking::LedgerWriter& writer) noexcept try {
  if (!writer.region.is_lost()) return;
  writer.journal.note(ledger::NoteType::gap,
                      "the ledger " + writer.region.path() + " was removed while the process ran");
  writer.region.mark_as_lost();
} catch (const std::exception& error) {
  writer.journal.note_gap(error);
}

// Prints the report, and returns the status of a command that gates on it.
int report(const Process& process) try {
  if (process.writer() == nullptr) {
    process.print(
        without_upper_case_leak(fmt::format("zeleak: incomplete: nothing was traced: {}\n", process.failure())));
    return kStatusIncomplete;
  }
  // The counters say whether anything is live. Only if nothing is, or the command fails, are the records read here.
  os::Descriptor owner;
  if (!names_report_files(process) && ledger::seems_to_hold_nothing(process.writer()->region.open_for_reading(owner))) {
    const Snapshot snapshot = own_snapshot(process);
    if (has_only_its_table(snapshot, process.options())) {
      if (snapshot.traced_anything() && process.options().table) process.print(bare_table(snapshot));
      return 0;
    }
  }
  try {
    return ask_command(process, fmt::format("{}:{}", process.lacks_rank() ? request::kExitWithoutRank : request::kExit,
                                            startup_directory()));
  } catch (const std::exception& error) {
    const Snapshot snapshot = own_snapshot(process);
    process.print(
        (process.options().table ? bare_table(snapshot) : "") + bare_findings(snapshot) +
        without_upper_case_leak(fmt::format("\nzeleak: no names, rules or report files: {}\n", error.what())));
    const int verdict = bare_verdict(snapshot, process.options());
    const bool owes_files = std::ranges::any_of(process.settings(), [](const auto& entry) {
      return entry.first->stage == Stage::report && entry.first->shape == Shape::output_file;
    });
    return verdict == 0 && owes_files ? kStatusFailed : verdict;
  }
} catch (const std::exception& error) {
  process.print("zeleak: incomplete: cannot report: ");
  process.print(error.what());
  process.print("\n");
  return kStatusIncomplete;
}

}  // namespace

void report_at_exit(int status) noexcept {
  const Process* process = Process::running();
  if (process == nullptr && Process::failed_to_start() && startup_run_dir() == nullptr) {
    os::write_all(STDERR_FILENO, "zeleak: incomplete: there was no memory to start tracing\n");
    const char* gate = secure_getenv("ZELEAK_ERROR_EXITCODE");
    if (status == 0 && gate != nullptr && number_in<int>(gate) > 0) std::exit(kStatusIncomplete);
  }
  if (process == nullptr || process->pid() != getpid()) return;  // a vfork child shares the parent's memory
  const auto own_status = static_cast<std::uint8_t>(status);
  if (tracking::LedgerWriter* writer = process->writer()) {
    writer->region.header().exit_status = own_status;
    ledger::shared(writer->region.header().exited).store(1, std::memory_order_release);
  }
  if (!process->reports_at_exit()) return;

  int verdict = 0;
  {
    const CrashGuard crash_guard;
    const os::Uncancellable guard;
    if (process->writer() != nullptr) note_if_ledger_is_lost(*process->writer());
    flush_standard_streams();
    verdict = report(*process);
  }
  const auto gate = static_cast<int>(process->options().error_exitcode);
  if (gate == 0 || verdict == 0 || (own_status != 0 && verdict != kStatusFailed)) return;
  // glibc lets an exit handler call exit: it runs the handlers that are left, and flushes every stream.
  std::exit(verdict == kStatusFindings ? gate : verdict);
}

void check_baseline(const Process& process) {
  if (!process.reports_at_exit() || process.options().baseline.empty()) return;
  int status = 0;
  try {
    status = ask_command(process, request::kCheck);
  } catch (const std::exception& error) {
    process.log().write(Log::Level::debug, error.what());  // the report at exit says so too
  }
  if (status != 0) throw OptionError("cannot start with this baseline");
}

bool log_error(const Process& process, const ledger::Error& error) noexcept try {
  const std::string text =
      ask_command_for_text(process, fmt::format("{}:{}:{}:{}:{}", request::kError, name_of(error.type),
                                                index_of(error.function), error.stack, error.seen.kernel_stack));
  if (text.empty()) return false;
  flush_standard_streams();
  if (process.log().wants(Log::Level::error)) process.log().write(Log::Level::error, trimmed(text));
  return true;
} catch (const std::exception&) {
  return true;  // the report has it
}

void log_largest_sites(const Process& process, const Function& failed) {
  const Log& log = process.log();
  if (!log.wants(Log::Level::warn)) return;
  std::string sites;
  try {
    sites = ask_command_for_text(process, request::kLargest);
  } catch (const std::exception& error) {
    sites = fmt::format("  cannot be listed: {}", error.what());
  }
  log.write(Log::Level::warn,
            fmt::format("{} ran out of memory; the largest live sites:\n  {}", failed.name, trimmed(sites)));
}

std::size_t count_suspects(const Process& process, ledger::Period period) {
  return objects_in(bare_leaks(objects_of(process, period)), false);
}

std::size_t count_live(const Process& process, ledger::Period period) {
  const Snapshot snapshot = objects_of(process, period);
  const std::vector<const ledger::ObjectGroup*> suspects = bare_leaks(snapshot);
  const std::size_t count = objects_in(suspects, true);
  if (std::ranges::none_of(suspects, [](const auto* group) { return layer_of(group->kind) == Layer::sycl; })) {
    return count;
  }
  try {
    const std::string answer =
        ask_command_for_text(process, fmt::format("{}:{}:{}", request::kCount, period.since, period.until));
    return number_in<std::size_t>(trimmed(answer)).value_or(count);
  } catch (const std::exception& error) {
    process.log().write(Log::Level::warn,
                        fmt::format("zeleak_live_since may count what SYCL has cached: {}", error.what()));
    return count;
  }
}

std::size_t report_live(const Process& process, ledger::Period period, int fd) {
  const Snapshot snapshot = objects_of(process, period);
  const std::size_t count = objects_in(bare_leaks(snapshot), false);
  if (count == 0) return 0;
  flush_standard_streams();
  try {
    const std::string answer =
        ask_command_for_text(process, fmt::format("{}:{}:{}", request::kSince, period.since, period.until), fd);
    return number_in<std::size_t>(trimmed(answer)).value_or(count);
  } catch (const std::exception& error) {
    os::write_all(fd, fmt::format("{}zeleak: no names or rules: {}\n", bare_findings(snapshot), error.what()));
    return count;
  }
}

std::size_t report_errors(const Process& process, ledger::Period period, int fd) {
  if (process.writer()->journal.latest_error_mark() < period.since) return 0;
  flush_standard_streams();
  try {
    const std::string answer =
        ask_command_for_text(process, fmt::format("{}:{}:{}", request::kErrorsSince, period.since, period.until), fd);
    return number_in<std::size_t>(trimmed(answer)).value_or(0);
  } catch (const std::exception& error) {
    os::write_all(fd, fmt::format("zeleak: only the report at exit can judge the errors: {}\n", error.what()));
    return 0;
  }
}

std::size_t write_totals(const Process& process, ledger::Period period, int fd) {
  const Snapshot snapshot = objects_of(process, period);
  const std::vector<const ledger::ObjectGroup*> suspects = bare_leaks(snapshot);
  std::string lines;
  for (const ledger::ObjectGroup* group : suspects) {
    lines += fmt::format("{} {} {} {}\n", group->stack, name_of(group->kind), group->count, group->bytes);
  }
  os::write_all(fd, lines);
  return suspects.size();
}

std::size_t write_sites(const Process& process, ledger::Period period, int fd) {
  return pass_answer_on(process, fmt::format("{}:{}:{}", request::kSites, period.since, period.until), fd);
}

std::size_t write_watched_sites(const Process& process, std::uint32_t watch, int fd) {
  auto& watched = process.writer()->region.header().watched;
  std::vector<ledger::MemoryUse> uses = process.writer()->peaks.sites_of_watch(watch);
  uses.resize(watched.size());
  std::ranges::copy(uses, watched.begin());
  return pass_answer_on(process, request::kWatched, fd);
}

}  // namespace zeleak::preload
