// Reads the ledgers of a job while it runs.
#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/growth.hpp"
#include "job.hpp"

namespace zeleak::command {

class Sampler {
 public:
  explicit Sampler(const Job& job) : job_(job) {}

  // Takes a sample if one is due, and returns the seconds until the next.
  double sample_if_due();

  [[nodiscard]] const std::map<std::string, History>& histories() const { return histories_; }

 private:
  const Job& job_;
  double start_ = seconds_now();
  double due_ = start_;
  std::map<std::string, History> histories_;
  std::set<std::string> finished_;
};

}  // namespace zeleak::command
