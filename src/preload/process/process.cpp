#include "preload/process/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <mutex>

#include "linker/blind_spots.hpp"
#include "linker/sycl_runtime.hpp"
#include "options/rules.hpp"
#include "os/directory.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "preload/process/startup.hpp"
#include "protocol.hpp"

namespace zeleak::preload {
namespace {

// The latest tracer of this process or of an ancestor. Written under the starting lock.
Process* latest = nullptr;

[[noreturn]] void end_with_bad_option(const char* message) noexcept {
  flush_standard_streams();
  for (const char* piece : {"zeleak: ", message, "\n"}) os::write_all(STDERR_FILENO, piece);
  _exit(kStatusFailed);  // not exit: the program's destructors would call Level Zero again
}

}  // namespace

constinit Process::ClearedOnFork Process::page_{};

Process* Process::of_this_process() noexcept {
  Process* process = running();
  if (process == nullptr || sees_every_fork() || process->pid() == getpid()) return process;
  return page_.process.compare_exchange_strong(process, nullptr) ? nullptr : process;
}

void Process::note_missed_call() noexcept {
  page_.missed_call = true;
  const Process* process = of_this_process();
  if (process != nullptr && process->writer() != nullptr) process->writer()->journal.note_missed_call();
}

Process* Process::start(void (*check)(const Process&)) noexcept {
  if (Process* process = of_this_process()) return process;
  const os::Uncancellable guard;
  kernel_clears_page_ = madvise(&page_, sizeof page_, MADV_WIPEONFORK) == 0;  // gVisor and Linux before 4.14 refuse
  const std::lock_guard lock(page_.starting);
  if (running() == nullptr && !page_.failed) {
    try {
      latest = new Process(latest);
      check(*latest);
      page_.process = latest;
      // Each side stores and then loads, in one order for all threads, so at least one sees the other.
      if (page_.missed_call) note_missed_call();
    } catch (const OptionError& error) {
      end_with_bad_option(error.what());
    } catch (const std::exception&) {
      page_.failed = true;
      if (const char* run_dir = startup_run_dir()) report_lost_trace(run_dir);
    }
  }
  return running();
}

void Process::leave_to_parent() noexcept {
  if (!sees_every_fork()) {
    page_.process = nullptr;
    page_.failed = page_.missed_call = false;
    std::construct_at(&page_.starting);  // another thread may have held it
  }
  // A daemon that kept our duplicate of stderr would keep its parent's pipe open for ever.
  if (latest == nullptr) return;
  latest->error_stream_.drop();
  latest->log_file_.drop();
  if (latest->state_) latest->state_->writer.region.drop_descriptor();
}

Process::Process(const Process* parent)
    : parent_(parent),
      facts_{getpid(), os::host_name(), program_invocation_name, startup_directory(), startup_environment()},
      error_stream_(STDERR_FILENO),
      modules_([this](auto path, auto build_id) { return state_->writer.journal.module_number(path, build_id); }) {
  configure();
  open_ledger();
}

void Process::configure() {
  reports_at_exit_ = !variable(facts_.environment, kRunDirVariable);
  settings_ = settings_in(facts_.environment);
  // The launcher has checked its own options, in its own directory.
  std::erase_if(settings_, [&](const auto& entry) { return !reports_at_exit_ && entry.first->stage != Stage::trace; });
  lacks_rank_ = lacks_wanted_rank(settings_, facts_.environment);
  settings_ = with_paths_expanded(std::move(settings_), facts_);
  options_ = options_from(settings_, Mode::preloaded);
  if (reports_at_exit_) {
    check_files(settings_, Stage::trace);
    check_files(settings_, Stage::report);
    read_rules(options_.suppressions);
  }

  std::string log_problem;
  try {
    if (!options_.log_file.empty()) {
      log_file_ = os::KeptDescriptor(os::Descriptor::open(options_.log_file, O_WRONLY | O_CREAT | O_APPEND).get());
    }
  } catch (const std::system_error& error) {
    log_problem = fmt::format("log-file needs a file that can be written: {}", error.what());
    if (reports_at_exit_) throw OptionError(log_problem);
    options_.log_file.clear();
  }
  log_.emplace(options_.log_level, [this] { return options_.log_file.empty() ? error_stream() : log_file_.get(); });

  if (!log_problem.empty()) log_->write(Log::Level::warn, log_problem);
  if (!reports_at_exit_ || is_forked()) return;
  for (const std::string& warning : unknown_variable_warnings(facts_.environment)) {
    log_->write(Log::Level::warn, warning);
  }
  if (options_.replaces_drivers() || options_.simulate_memory || options_.unpool) {
    log_->write(Log::Level::warn, "simulate and unpool work only with `zeleak run` and `zeleak sweep`");
  }
}

void Process::open_ledger() {
  const ledger::ProcessIdentity identity{facts_.pid,
                                         os::status_of(facts_.pid).value_or(os::ProcessStatus{}).start_ticks,
                                         mpi_rank(facts_.environment),
                                         facts_.host,
                                         os::command_of(facts_.pid),
                                         startup_time()};
  const auto run_dir = variable(facts_.environment, kRunDirVariable);
  std::optional<std::string> prefix;
  if (run_dir || !options_.ledger_dir.empty()) {
    // Named after the run, because launchers may share a ledger directory.
    os::make_directories(options_.ledger_dir);
    prefix = fmt::format("{}/{}.{}.{}.", options_.ledger_dir.empty() ? *run_dir : options_.ledger_dir,
                         base_name(run_dir.value_or("zeleak")), facts_.host, facts_.pid);
  }
  const bool learns_sites = variable(facts_.environment, kLearnSitesVariable).has_value();
  const tracking::Policy policy{.check_uses = options_.check_uses,
                                .fail = options_.fail,
                                .layers = options_.layers,
                                .learns_sites = learns_sites,
                                .follows_growth = run_dir.has_value(),
                                .is_forked = is_forked(),
                                .loader_has_unknown_acquire = linker::loader_has_unknown_acquire,
                                .is_in_runtime = linker::is_in_runtime};
  const auto open = [&](const std::optional<std::string>& where) {
    try {
      state_ = std::make_unique<tracking::ProcessState>(where, identity, policy, inherited);
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
  };
  open(prefix);
  if (state_) {
    if (run_dir) announce_ledger(*run_dir, state_->writer.region.path());
    if (log_->wants(Log::Level::debug)) {
      log_->write(Log::Level::debug, fmt::format("tracing into {}", prefix ? *prefix + "*.ledger" : "a memfd"));
    }
    return;
  }

  if (run_dir) {
    log_->write(Log::Level::error, "this process is not traced: " + failure_);
    if (report_lost_trace(run_dir->c_str())) return;
    // Even the launcher cannot be told, so this process must fail its own gate.
    reports_at_exit_ = true;
    options_.error_exitcode = kStatusFindings;
  }
  // The ledger that was asked for is missing, but the report at exit can still be made.
  if (prefix) open(std::nullopt);
  if (state_) state_->writer.journal.note(ledger::NoteType::gap, failure_);
}

int Process::error_stream() const {
  if (is_startup_stderr(STDERR_FILENO)) return STDERR_FILENO;
  if (const int kept = error_stream_.get(); kept >= 0) return kept;
  return error_stream_.names_same_file_as(STDERR_FILENO) ? STDERR_FILENO : -1;
}

void Process::print(std::string_view text) const {
  if (const int fd = error_stream(); fd >= 0) os::write_all(fd, text);
}

// fflush(NULL) would wait for a thread that is blocked reading stdin.
void flush_standard_streams() {
  for (FILE* stream : {stdout, stderr}) {
    if (ftrylockfile(stream) != 0) continue;
    std::fflush(stream);
    funlockfile(stream);
  }
}

}  // namespace zeleak::preload
