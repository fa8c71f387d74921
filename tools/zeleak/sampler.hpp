// Reads the ledgers of a job while it runs.
#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/history.hpp"
#include "job.hpp"

namespace zeleak::command {

class Sampler {
 public:
  explicit Sampler(const Job& job) : job_(job) {}

  // Takes a sample if one is due, and returns the seconds until the next.
  double sample_if_due();

  // Once the job has ended. There is one for each ledger.
  const std::map<std::string, History>& finish();

 private:
  [[nodiscard]] std::uint64_t milliseconds() const {
    return static_cast<std::uint64_t>((seconds_now() - start_) * 1000);
  }

  const Job& job_;
  double start_ = seconds_now();
  double due_ = start_;
  std::map<std::string, History> histories_;
  std::set<std::string> finished_;
};

}  // namespace zeleak::command
