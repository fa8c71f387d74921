// zeleak report
#include <unistd.h>

#include <filesystem>

#include "analysis/from_snapshot.hpp"
#include "analysis/merger.hpp"
#include "api/status.hpp"
#include "delivery.hpp"
#include "invocation.hpp"
#include "ledgers.hpp"
#include "os/process.hpp"
#include "preparation.hpp"
#include "report/json_reader.hpp"
#include "report/text.hpp"

namespace zeleak::command {
namespace {

// One input that cannot be read must neither hide the others nor let the gate pass.
class Inputs {
 public:
  explicit Inputs(const Options& options) : symbolizer_(options.debug_dir) {}

  void add(const std::string& path) try {
    if (std::filesystem::is_directory(path)) {
      const std::vector<std::string> ledgers = ledgers_in(path);
      if (ledgers.empty()) merger_.add_note(path + " holds no ledger");
      for (const std::string& ledger : ledgers) add(ledger);
    } else if (path.ends_with(ledger::kFileSuffix)) {
      const ledger::Snapshot snapshot = read_ledger(path);
      merger_.add(final_report_of(snapshot, ending_of(snapshot), symbolizer_));
    } else {
      merger_.add(read_json_report(path));
    }
  } catch (const std::runtime_error& error) {
    complain(error.what());
    merger_.add_gap(error.what());
    failed_ = true;
  }

  void add_running(pid_t pid) {
    merger_.add(report_of(ledger::read_snapshot(open_ledger_of(pid).get()), {Ending::How::running}, symbolizer_));
  }

  [[nodiscard]] bool failed() const { return failed_; }
  Report finish() { return std::move(merger_).finish(); }

 private:
  Symbolizer symbolizer_;
  Merger merger_;
  bool failed_ = false;
};

}  // namespace

int report(const Invocation& invocation) {
  if (invocation.operands.empty() == !invocation.pid) {
    throw OptionError("report needs either JSON reports and ledger directories, or --pid PID");
  }
  const pid_t subject = invocation.pid.value_or(getpid());
  const std::vector<std::string> command = os::command_of(subject);
  const Gate gate =
      prepare_gate(invocation.settings, pattern_facts(subject, command.empty() ? "zeleak" : command.front()));

  Inputs inputs(gate.options);
  if (invocation.pid) inputs.add_running(subject);
  for (const std::string& path : invocation.operands) inputs.add(path);
  Report merged = inputs.finish();
  judge(merged, gate);
  const int status = deliver(merged, text_report(merged, {.colour = wants_colour(gate.options)}), gate.options);
  if (inputs.failed()) return kStatusFailed;
  return invocation.pid && status != kStatusFailed ? 0 : status;
}

}  // namespace zeleak::command
