#include "sampler.hpp"

#include <algorithm>
#include <ctime>

#include "ledgers.hpp"

namespace zeleak::command {

double Sampler::sample_if_due() {
  constexpr double kShortestPause = 0.05;
  // Pausing this many times as long as a sample took holds sampling to 2% of one core, however large the job.
  constexpr double kPausePerCost = 50;
  if (seconds_now() < due_) return due_ - seconds_now();

  const std::clock_t before = std::clock();
  for (const std::string& path : job_.ledgers()) {
    if (finished_.contains(path)) continue;
    try {
      const ledger::Snapshot snapshot = read_ledger(path, ledger::Extent::memory);
      if (ending_of(snapshot).how == Ending::How::running) {
        histories_[path].add(milliseconds(), snapshot);
        continue;
      }
    } catch (const std::runtime_error&) {
      continue;  // the final reading will say what is wrong with it
    }
    finished_.insert(path);
    histories_[path].note_end(milliseconds());
  }
  const double pause =
      std::max(kShortestPause, kPausePerCost * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
  due_ = seconds_now() + pause;
  return pause;
}

const std::map<std::string, History>& Sampler::finish() {
  for (const std::string& path : job_.ledgers()) histories_[path].note_end(milliseconds());
  return histories_;
}

}  // namespace zeleak::command
