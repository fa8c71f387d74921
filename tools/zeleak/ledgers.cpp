#include "ledgers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <system_error>

#include "analysis/from_snapshot.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "protocol.hpp"
#include "report/phrases.hpp"
#include "supervision.hpp"

namespace zeleak::command {
namespace {

bool is_library(const os::Mapping& mapping) { return base_name(mapping.path).starts_with(kLibraryName); }

bool is_ledger(const os::Mapping& mapping) {
  std::string_view path = mapping.path;
  constexpr std::string_view kDeleted = " (deleted)";  // as every memfd is
  if (path.ends_with(kDeleted)) path.remove_suffix(kDeleted.size());
  return mapping.offset == 0 && base_name(path).find("zeleak") != std::string_view::npos &&
         path.ends_with(kLedgerSuffix);
}

std::vector<os::Mapping> mappings_or_cause(pid_t pid) try {
  return os::mappings_of(pid);
} catch (const std::system_error& error) {
  const bool denied =
      error.code() == std::errc::permission_denied || error.code() == std::errc::operation_not_permitted;
  throw std::runtime_error(
      denied ? fmt::format("process {} is another user's, or has made itself private: permission denied", pid)
             : fmt::format("there is no process {}", pid));
}

os::Descriptor open_ledger(pid_t pid, const os::Mapping& mapping) {
  // The file by its name, the process's own descriptor, or, for root, the mapping itself.
  std::vector<std::string> ways{fmt::format("/proc/{}/root{}", pid, mapping.path),
                                fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.begin, mapping.end)};
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", pid), ignored)) {
    if (std::filesystem::read_symlink(entry, ignored) == mapping.path) ways.push_back(entry.path());
  }
  for (const std::string& way : ways) {
    if (os::Descriptor file(open(way.c_str(), O_RDONLY | O_CLOEXEC)); file) return file;
  }
  throw std::runtime_error(fmt::format(
      "process {} has closed the descriptor of its ledger; start it with ledger-dir set to read it while it runs",
      pid));
}

std::optional<ledger::Snapshot> read_if_traced(pid_t pid, const std::vector<os::Mapping>& mappings,
                                               ledger::Extent extent) {
  const auto mapping = std::ranges::find_if(mappings, is_ledger);
  return mapping == mappings.end() ? std::nullopt
                                   : std::optional(ledger::read_snapshot(open_ledger(pid, *mapping).get(), {}, extent));
}

std::vector<ledger::Snapshot> read_descendants(pid_t ancestor, ledger::Extent extent) {
  std::vector<ledger::Snapshot> snapshots;
  const std::multimap<pid_t, pid_t> children = children_by_parent();
  for (std::deque<pid_t> parents{ancestor}; !parents.empty(); parents.pop_front()) {
    for (auto [child, end] = children.equal_range(parents.front()); child != end; ++child) {
      const pid_t pid = child->second;
      parents.push_back(pid);
      try {
        if (auto snapshot = read_if_traced(pid, os::mappings_of(pid), extent)) {
          snapshots.push_back(std::move(*snapshot));
        }
      } catch (const std::system_error&) {  // it has ended, or is another user's, as a setuid helper is
      } catch (const std::runtime_error&) {
        if (has_library_loaded(pid)) throw;  // otherwise it has ended since
      }
    }
  }
  return snapshots;
}

}  // namespace

std::vector<std::string> files_in(const std::string& directory, std::string_view prefix, std::string_view suffix) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.ends_with(suffix)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

ledger::Snapshot read_ledger(const std::string& path, ledger::Extent extent) {
  const auto file = os::Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  try {
    return ledger::read_snapshot(file.get(), {}, extent);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path, error.what()));
  }
}

std::vector<ledger::Snapshot> read_running(pid_t pid, ledger::Extent extent) {
  const std::vector<os::Mapping> mappings = mappings_or_cause(pid);
  std::vector<ledger::Snapshot> snapshots;
  if (auto own = read_if_traced(pid, mappings, extent)) {
    snapshots.push_back(std::move(*own));
  } else {
    snapshots = read_descendants(pid, extent);
  }
  if (!snapshots.empty()) return snapshots;
  throw std::runtime_error(
      fmt::format("process {} is not traced{}, and no descendant of it has made a traced call", pid,
                  std::ranges::any_of(mappings, is_library) ? " yet: it has made no Level Zero call"
                                                            : ": libzeleak.so is not preloaded into it"));
}

bool has_library_loaded(pid_t pid) try {
  return std::ranges::any_of(os::mappings_of(pid), is_library);
} catch (const std::system_error&) {
  return false;
}

Ending ending_of(const ledger::Snapshot& snapshot) {
  if (snapshot.exit_status) return {Ending::How::exit, *snapshot.exit_status};
  const ledger::ProcessIdentity& process = snapshot.process;
  const auto status = process.host == os::host_name() ? os::status_of(process.pid) : std::nullopt;
  const bool running = status && !status->ended && status->start_ticks == process.start_ticks;
  return {running ? Ending::How::running : Ending::How::unknown};
}

Report final_report_of(const ledger::Snapshot& snapshot, Ending ending, Symbolizer& symbolizer, bool job_has_passed) {
  Report report = report_of(snapshot, ending, symbolizer);
  // Only its parent learns of a process's signal. In a job that has passed, it was _exit or exec.
  for (Finding& finding : report.findings) {
    finding.live_when_ended =
        finding.type == FindingType::leak && ending.how == Ending::How::unknown && !job_has_passed;
  }
  if (ending.how == Ending::How::running) {
    drop_findings(report.findings, [](const Finding& finding) { return finding.type == FindingType::leak; });
    report.gaps.push_back(name_of(report.processes.front()) + " is still running, so what it will leak is not known");
  }
  return report;
}

}  // namespace zeleak::command
