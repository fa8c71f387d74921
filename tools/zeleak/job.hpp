// One traced run of a command: its private directory, its environment and its ledgers.
#pragma once

#include <sys/types.h>

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "analysis/findings.hpp"
#include "analysis/gate.hpp"
#include "analysis/history.hpp"
#include "interruption.hpp"
#include "options/settings.hpp"
#include "simulation.hpp"
#include "supervision.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak::command {

struct CannotRun : std::runtime_error {
  CannotRun(const std::string& message, int exit_status) : std::runtime_error(message), status(exit_status) {}
  int status;
};

class Job {
 public:
  // `extra` goes into the program's environment last.
  Job(const Settings& settings, const Gate& gate, const SimulationSetup& setup, const Environment& extra = {});

  enum class Streams : std::uint8_t {
    shared,    // the terminal and the standard streams are the program's
    captured,  // in a session of its own, with no input, and its output in `output_path`
  };
  // Throws CannotRun.
  [[nodiscard]] pid_t start(const std::vector<std::string>& command, const Supervision& supervision,
                            Streams streams) const;

  [[nodiscard]] std::string output_path() const { return directory_.path + "/output"; }
  [[nodiscard]] std::vector<std::string> ledgers() const;

  struct Outcome {
    Report report;
    std::vector<ledger::SweepSite> sites;
    std::optional<Injected> injected;
  };
  // `endings` are by pid, and `histories` by ledger.
  Outcome collect(Symbolizer& symbolizer, const std::map<pid_t, Ending>& endings,
                  const std::map<std::string, History>& histories = {}) const;

 private:
  struct Directory {
    Directory();
    Directory(const Directory&) = delete;
    Directory& operator=(const Directory&) = delete;
    ~Directory();
    std::string path;
    std::optional<RemovedIfInterrupted> guard;
  };

  [[nodiscard]] std::string installed(const std::string& relative_path) const;

  [[nodiscard]] std::vector<std::string> lost_ledgers() const;

  Directory directory_;
  std::string ledger_dir_;
  Environment environment_;
};

}  // namespace zeleak::command
