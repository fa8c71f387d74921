// Builds one report out of many, with one finding for each site.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "analysis/findings.hpp"

namespace zeleak {

// Makes one finding of two of the same site.
void absorb(Finding& into, Finding& more);

// Each parent stays before its children.
void sort_worst_first(std::vector<Finding>& findings);

// Holds each site's stack once, so memory follows the distinct sites, and takes time in proportion to what is added.
class Merger {
 public:
  // The whole has the first failure of a command, and the strictest criteria, among its parts.
  void add(Report part);
  void add_gap(const std::string& gap);
  void add_note(const std::string& note);

  // With the findings worst first.
  Report finish() &&;

 private:
  void add_process(Process process);
  std::size_t add_finding(Finding finding);

  Report report_;
  std::unordered_map<std::string, std::size_t> sites_;
  std::set<std::string> said_;
  std::size_t timelines_ = 0;
  std::map<std::optional<unsigned>, std::uint64_t> highest_peaks_;
};

}  // namespace zeleak
