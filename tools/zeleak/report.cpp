// zeleak report
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "analysis/from_snapshot.hpp"
#include "analysis/history.hpp"
#include "analysis/merger.hpp"
#include "delivery.hpp"
#include "interruption.hpp"
#include "invocation.hpp"
#include "ledgers.hpp"
#include "os/process.hpp"
#include "preparation.hpp"
#include "protocol.hpp"
#include "report/json_reader.hpp"
#include "report/text.hpp"

namespace zeleak::command {
namespace {

// One input that cannot be read must neither hide the others nor let the gate pass.
class Inputs {
 public:
  explicit Inputs(const Options& options) : symbolizer_(options), criteria_(criteria_in(options)) {}

  void add(const std::string& path) try {
    if (std::filesystem::is_directory(path)) {
      const std::vector<std::string> ledgers = files_in(path, "", kLedgerSuffix);
      if (ledgers.empty()) merger_.add_note(path + " holds no ledger");
      for (const std::string& ledger : ledgers) add(ledger);
      for (const std::string& unfinished : files_in(path, "", kUnfinishedSuffix)) add(unfinished);
    } else if (path.ends_with(kUnfinishedSuffix)) {
      merger_.add_gap(path + " is all that is left of a process that could not write or keep its ledger");
    } else if (path.ends_with(kLedgerSuffix)) {
      const ledger::Snapshot snapshot = read_ledger(path, ledger::Extent::past);
      Report part = final_report_of(snapshot, ending_of(snapshot), symbolizer_, false);
      History().annotate(part, snapshot, symbolizer_);
      add_part(std::move(part));
    } else {
      add_part(read_json_report(path));
    }
  } catch (const std::runtime_error& error) {
    complain(error.what());
    merger_.add_gap(error.what());
    failed_ = true;
  }

  void add_running(pid_t pid) {
    for (const ledger::Snapshot& snapshot : read_running(pid, ledger::Extent::past)) {
      add_part(report_of(snapshot, {Ending::How::running}, symbolizer_));
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] bool read_nothing() const { return read_nothing_; }
  Report finish() { return std::move(merger_).finish(); }

 private:
  void add_part(Report part) {
    if (!part.criteria) part.criteria = criteria_;
    merger_.add(std::move(part));
    read_nothing_ = false;
  }

  Symbolizer symbolizer_;
  Criteria criteria_;  // for inputs that have none of their own
  bool read_nothing_ = true;
  Merger merger_;
  bool failed_ = false;
};

// What the user does not say now stays as it was when the reports were made.
void adopt_criteria(Options& options, const Criteria& stored, const Settings& given) {
  const auto is_given = [&](std::string_view name) {
    return std::ranges::any_of(given, [&](const auto& entry) { return entry.first->name == name; });
  };
  if (!is_given("fail-on")) options.fail_on = stored.fail_on;
  if (!is_given("fail-on")) options.fail_on_blocks = stored.fail_on_blocks;
  if (!is_given("alloc-fn")) options.alloc_fn.assign(stored.allocators.begin(), stored.allocators.end());
  if (!is_given("allow-idle")) options.allow_idle = stored.allow_idle;
  if (!is_given("default-suppressions")) options.default_suppressions = stored.default_suppressions;
}

}  // namespace

int report(const Invocation& invocation) {
  if (invocation.operands.empty() == !invocation.pid) {
    throw OptionError("report needs either JSON reports and ledger directories, or --pid PID");
  }
  const pid_t subject = invocation.pid.value_or(getpid());
  const std::vector<std::string> command = os::command_of(subject);
  Gate gate = prepare_gate(invocation.settings, pattern_facts(subject, command.empty() ? "zeleak" : command.front()));
  check_inputs_are_spared(invocation.operands, gate.options, /*merges=*/true);
  end_on_interruption();

  Inputs inputs(gate.options);
  if (invocation.pid) inputs.add_running(subject);
  for (const std::string& path : invocation.operands) inputs.add(path);
  Report merged = inputs.finish();
  if (merged.criteria) adopt_criteria(gate.options, *merged.criteria, invocation.settings);
  judge(merged, gate);
  const int status = deliver(merged, text_of(merged, text_style(gate.options)), gate.options,
                             {.spares_kept_files = inputs.failed() || inputs.read_nothing()});
  if (inputs.failed()) return kStatusFailed;
  return invocation.pid && status != kStatusFailed ? 0 : status;
}

}  // namespace zeleak::command
