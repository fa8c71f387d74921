#include "preload/tracer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>

#include "api/status.hpp"
#include "options/rules.hpp"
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

void make_directories(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0777);  // what goes wrong here shows when the ledger is created
  }
}

}  // namespace

constinit Tracer::Home Tracer::home_{};

Tracer* Tracer::start() noexcept {
  if (Tracer* tracer = running()) return tracer;
  const os::Uncancellable guard;
  install_process_hooks();
  madvise(&home_, sizeof home_, MADV_WIPEONFORK);
  const std::lock_guard lock(home_.starting);
  if (running() == nullptr && !home_.failed) {
    try {
      latest = new Tracer(latest);
      home_.tracer.store(latest, std::memory_order_release);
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
    make_directories(options_.ledger_dir);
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
