#include "job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "analysis/leftovers.hpp"
#include "analysis/merger.hpp"
#include "ledgers.hpp"
#include "loaders.hpp"
#include "os/descriptor.hpp"
#include "os/process.hpp"
#include "os/text.hpp"
#include "preparation.hpp"
#include "protocol.hpp"
#include "report/json_reader.hpp"

namespace zeleak::command {
namespace {

namespace fs = std::filesystem;

// Ours goes first, so that a call is blamed on the program and not on another tool. A second copy would report twice.
std::string preload_list(const std::string& library, std::string existing) {
  std::ranges::replace(existing, ' ', ':');
  std::string list = library;
  for (std::string_view entry : split(existing, ":")) {
    if (!entry.empty() && base_name(entry) != kLibraryName) list.append(":").append(entry);
  }
  return list;
}

void capture_streams(const std::string& output_path) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // no terminal can reach it any more
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);  // the crashes are provoked
  const int output = open(output_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
}

}  // namespace

Job::Directory::Directory() {
  const char* parent = std::getenv("TMPDIR");
  path = fs::absolute(parent != nullptr && *parent != '\0' ? parent : "/tmp") / "zeleak-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    os::throw_errno("cannot make a scratch directory in " + fs::path(path).parent_path().string());
  }
  guard.emplace(path);
}

Job::Directory::~Directory() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

// LD_PRELOAD and ZE_ENABLE_ALT_DRIVERS have separators and no quoting, so a path with one in it goes through a link.
std::string Job::installed(const std::string& relative_path) const {
  constexpr const char* kSeparators = " :,$";
  const fs::path file = own_prefix() / relative_path;
  if (access(file.c_str(), R_OK) != 0) os::throw_errno("the installation lacks " + file.string());
  if (file.native().find_first_of(kSeparators) == std::string::npos) return file;
  const fs::path link = directory_.path / file.filename();
  if (link.native().find_first_of(kSeparators) != std::string::npos) {
    throw std::runtime_error("both the installation's path and TMPDIR hold a space, colon, comma or $; change TMPDIR");
  }
  fs::create_symlink(file, link);
  return link;
}

Job::Job(const Settings& settings, const Gate& gate, const SimulationSetup& setup, const Environment& extra)
    : ledger_dir_(gate.options.ledger_dir.empty() ? directory_.path : gate.options.ledger_dir) {
  const Options& options = gate.options;
  std::error_code error;
  fs::create_directories(ledger_dir_, error);
  if (access((ledger_dir_ + "/").c_str(), W_OK) != 0) {
    os::throw_errno("ledger-dir needs a directory that can be written: " + ledger_dir_);
  }
  os::Descriptor::open(fmt::format("{}/{}", directory_.path, kIntactMarker), O_WRONLY | O_CREAT);
  save_gate_settings(gate, directory_.path);

  add_entries(environment_, environ);
  for (const auto& [option, values] : settings) {
    if (option->stage != Stage::trace) continue;
    // Each process expands the log's name for itself, but against the directory in which the job started.
    const std::string& value = values.back();
    const bool is_relative =
        option->names_files() && !value.empty() && !value.starts_with('/') && !value.starts_with("%q");
    environment_[option->variable()] =
        (is_relative ? literal_file_pattern(fs::current_path().native()) + "/" : "") + value;
  }
  environment_["ZELEAK_LEDGER_DIR"] = literal_file_pattern(options.ledger_dir);
  environment_["ZELEAK_CHECK_USES"] = options.check_uses || options.checks_kernels() ? "on" : "off";
  environment_[std::string(kRunDirVariable)] = directory_.path;
  environment_["LD_PRELOAD"] = preload_list(installed(kLibraryPath), environment_["LD_PRELOAD"]);
  if (options.checks_kernels()) environment_["LD_PRELOAD"] += ":" + installed("lib/zeleak/libzeleak_system_calls.so");
  // AddressSanitizer refuses to start behind any preloaded library, though this one does not replace malloc.
  std::string& asan = environment_["ASAN_OPTIONS"];
  asan = "verify_asan_link_order=0" + (asan.empty() ? "" : ":" + asan);
  if (options.replaces_drivers()) environment_["ZE_ENABLE_ALT_DRIVERS"] = installed(kSimulatorPath);
  for (const auto& [name, value] : setup.variables) environment_[name] = value;
  if (!setup.loader.empty()) {
    const std::string folder = directory_.path + "/loader";
    link_loader(setup.loader, folder);
    std::string& path = environment_["LD_LIBRARY_PATH"];
    path = folder + (path.empty() ? "" : ":" + path);
  }
  add_simulator_settings(environment_, settings, options);
  if (options.unpool || options.checks_kernels()) {
    environment_["UR_L0_DISABLE_USM_ALLOCATOR"] = "1";
    environment_["SYCL_PI_LEVEL_ZERO_DISABLE_USM_ALLOCATOR"] = "1";  // its name before oneAPI 2025
    environment_["LIBOMPTARGET_LEVEL_ZERO_MEMORY_POOL"] = "0";
  }
  for (const auto& [name, value] : extra) environment_[name] = value;
}

pid_t Job::start(const std::vector<std::string>& command, const Supervision& supervision, Streams streams) const {
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment_) entries.push_back(fmt::format("{}={}", name, value));
  const auto argv = os::c_strings(command);
  const auto envp = os::c_strings(entries);

  // Not posix_spawn, which cannot hand an ignored SIGCHLD back. The child reports a failed exec through a pipe.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) os::throw_errno("pipe");
  const auto from_child = os::Descriptor::adopt(ends[0], "pipe");
  auto to_parent = os::Descriptor::adopt(ends[1], "pipe");
  const pid_t child = fork();
  if (child < 0) os::throw_errno("fork");
  int error = 0;
  if (child == 0) {
    if (streams == Streams::captured) capture_streams(output_path());
    supervision.restore();
    execvpe(argv.front(), const_cast<char* const*>(argv.data()), const_cast<char* const*>(envp.data()));
    error = errno;
    _exit(write(to_parent.get(), &error, sizeof error) > 0 ? kStatusCannotRun : kStatusFailed);
  }
  to_parent = {};
  if (read(from_child.get(), &error, sizeof error) <= 0) return child;
  waitpid(child, nullptr, 0);
  throw CannotRun(fmt::format("cannot run {}: {}", command.front(), std::generic_category().message(error)),
                  error == ENOENT ? kStatusNotFound : kStatusCannotRun);
}

std::vector<std::string> Job::ledgers() const {
  // A program may empty the temporary directory. The missing marker then tells.
  return fs::is_directory(ledger_dir_) ? files_in(ledger_dir_, base_name(directory_.path), kLedgerSuffix)
                                       : std::vector<std::string>();
}

std::vector<std::string> Job::lost_ledgers() const {
  std::vector<std::string> lost;
  std::error_code error;  // if the directory has gone, so has the marker
  for (const auto& entry : fs::directory_iterator(directory_.path, error)) {
    if (entry.path().filename().native().starts_with(kAnnouncementPrefix) && !entry.exists(error)) {
      lost.push_back(fs::read_symlink(entry, error));
    }
  }
  return lost;
}

Job::Outcome Job::collect(Symbolizer& symbolizer, const std::map<pid_t, Ending>& endings,
                          const std::map<std::string, History>& histories) const {
  const bool has_failed = std::ranges::any_of(endings, [](const auto& each) { return each.second.is_failure(); });
  Outcome outcome;
  Merger merger;
  for (const std::string& path : ledgers()) {
    try {
      const ledger::Snapshot snapshot = read_ledger(path, ledger::Extent::past);
      Ending ending = ending_of(snapshot);
      const auto reaped = endings.find(snapshot.process.pid);
      if (reaped != endings.end() && ending.how == Ending::How::unknown) ending = reaped->second;
      Report report = final_report_of(snapshot, ending, symbolizer, !has_failed);
      if (const auto history = histories.find(path); history != histories.end()) {
        history->second.annotate(report, snapshot, symbolizer);
      }
      merger.add(std::move(report));

      outcome.sites.insert(outcome.sites.end(), snapshot.sites.begin(), snapshot.sites.end());
      if (const auto& call = snapshot.injection; call && !outcome.injected) {
        const std::string_view function = name_of(call->function);
        outcome.injected = {std::string(function), call->call,
                            symbolizer.resolve(snapshot.stacks.at(call->stack), snapshot.modules, function), ""};
      }
    } catch (const std::runtime_error& error) {
      merger.add_gap(error.what());
    }
  }
  std::vector<Report> tests;
  try {
    if (fs::is_directory(directory_.path)) {
      for (const std::string& path : files_in(directory_.path, kLeftoversPrefix, ".json")) {
        tests.push_back(read_json_report(path));
      }
    }
  } catch (const std::runtime_error& error) {
    merger.add_gap(error.what());
  }
  if (!fs::exists(directory_.path / fs::path(kIntactMarker)) || !fs::is_directory(ledger_dir_)) {
    merger.add_gap("a process could not keep its ledger in " + ledger_dir_);
  }
  for (const std::string& path : lost_ledgers()) merger.add_gap("the ledger " + path + " was removed during the run");
  outcome.report = std::move(merger).finish();
  add_leftovers(outcome.report, std::move(tests));
  std::ranges::move(simulator_notes(directory_.path, has_failed), std::back_inserter(outcome.report.notes));
  return outcome;
}

}  // namespace zeleak::command
