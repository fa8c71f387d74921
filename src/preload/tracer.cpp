#include "preload/tracer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>

#include "api/status.hpp"
#include "options/rules.hpp"
#include "os/directory.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "preload/recorder.hpp"
#include "preload/reporting.hpp"
#include "preload/startup.hpp"
#include "preload/thread.hpp"

namespace zeleak::preload {
namespace {

// The latest tracer of this process or of an ancestor. Written under the starting lock.
Tracer* latest = nullptr;

}  // namespace

constinit Tracer::Home Tracer::home_{};

Tracer* Tracer::of_this_process() noexcept {
  Tracer* tracer = running();
  if (tracer == nullptr || sees_every_fork() || tracer->pid() == getpid()) return tracer;
  return home_.tracer.compare_exchange_strong(tracer, nullptr) ? nullptr : tracer;
}

void Tracer::note_missed_call() noexcept {
  home_.missed_call = true;
  const Tracer* tracer = of_this_process();
  if (tracer == nullptr || tracer->recorder() == nullptr) return;
  tracer->recorder()->has_gap = true;
  ledger::shared(tracer->recorder()->region.header().reentered).store(1, std::memory_order_relaxed);
}

Tracer* Tracer::start() noexcept {
  if (Tracer* tracer = of_this_process()) return tracer;
  const os::Uncancellable guard;
  install_process_hooks();
  kernel_clears_home_ = madvise(&home_, sizeof home_, MADV_WIPEONFORK) == 0;  // gVisor and Linux before 4.14 refuse
  const std::lock_guard lock(home_.starting);
  if (running() == nullptr && !home_.failed) {
    try {
      latest = new Tracer(latest);
      home_.tracer = latest;
      // Each side stores and then loads, in one order for all threads, so at least one sees the other.
      if (home_.missed_call) note_missed_call();
    } catch (const OptionError& error) {
      end_with_bad_option(error.what());
    } catch (const std::exception&) {
      home_.failed = true;
      if (const char* run_dir = startup_run_dir()) report_lost_trace(run_dir);
    }
  }
  return running();
}

void Tracer::leave_to_parent() noexcept {
  if (!sees_every_fork()) {
    home_.tracer = nullptr;
    home_.failed = home_.missed_call = false;
    home_.starting.unlock();
  }
  // A daemon that kept our duplicate of stderr would keep its parent's pipe open for ever.
  if (latest == nullptr) return;
  latest->error_stream_.drop();
  latest->log_file_.drop();
  if (latest->recorder_) latest->recorder_->region.drop_descriptor();
}

Tracer::Tracer(const Tracer* parent)
    : parent_(parent),
      facts_{getpid(), os::host_name(), program_invocation_name, startup_directory(), startup_environment()},
      error_stream_(STDERR_FILENO) {
  configure();
  open_ledger();
  if (reports_at_exit_ && !options_.baseline.empty()) check_baseline(*this);
}

Tracer::~Tracer() = default;

void Tracer::configure() {
  reports_at_exit_ = !variable(facts_.environment, kRunDirVariable);
  learns_sites_ = variable(facts_.environment, kLearnSitesVariable).has_value();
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
  if (options_.simulate || options_.unpool) {
    log_->write(Log::Level::warn, "simulate and unpool work only with `zeleak run` and `zeleak sweep`");
  }
}

void Tracer::open_ledger() {
  const ledger::ProcessIdentity process{facts_.pid, os::status_of(facts_.pid).value_or(os::ProcessStatus{}).start_ticks,
                                        mpi_rank(facts_.environment), facts_.host, os::command_of(facts_.pid)};
  const auto run_dir = variable(facts_.environment, kRunDirVariable);
  std::optional<std::string> prefix;
  if (run_dir || !options_.ledger_dir.empty()) {
    // Named after the run, because launchers may share a ledger directory.
    os::make_directories(options_.ledger_dir);
    prefix = fmt::format("{}/{}.{}.{}.", options_.ledger_dir.empty() ? *run_dir : options_.ledger_dir,
                         base_name(run_dir.value_or("zeleak")), facts_.host, facts_.pid);
  }
  const auto open = [&](const std::optional<std::string>& where) {
    try {
      recorder_ = std::make_unique<Recorder>(where, process);
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
  };
  open(prefix);
  if (recorder_) {
    if (run_dir) announce_ledger(*run_dir, recorder_->region.path());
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
  if (recorder_) recorder_->journal.note(ledger::NoteType::gap, failure_);
}

int Tracer::error_stream() const {
  if (is_startup_stderr(STDERR_FILENO)) return STDERR_FILENO;
  if (const int kept = error_stream_.get(); kept >= 0) return kept;
  return error_stream_.names_same_file_as(STDERR_FILENO) ? STDERR_FILENO : -1;
}

void Tracer::print(std::string_view text) const {
  if (const int fd = error_stream(); fd >= 0) os::write_all(fd, text);
}

void note_gap(std::string_view cause) noexcept {
  const Busy busy;
  const Tracer* tracer = Tracer::start();
  if (tracer == nullptr || tracer->recorder() == nullptr) return;
  tracer->recorder()->has_gap = true;
  tracer->recorder()->journal.note(ledger::NoteType::gap,
                                   cause == "std::bad_alloc" ? "the tracer ran out of memory" : cause);
}

}  // namespace zeleak::preload
