// Builds one report out of many, with one finding for each site.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "analysis/findings.hpp"
#include "analysis/sites.hpp"

namespace zeleak {

// Makes one finding of two of the same site.
void absorb(Finding& into, Finding& more);

// Each parent stays before its children.
void sort_worst_first(std::vector<Finding>& findings);

// Findings, of which those with the same key and the same state are made one.
class FindingSet {
 public:
  explicit FindingSet(std::string (*key_of)(const Finding&)) : key_of_(key_of) {}

  void add(std::vector<Finding> findings);
  std::vector<Finding> worst_first() &&;

 private:
  std::size_t position_for(const Finding& finding, std::size_t if_new);

  std::string (*key_of_)(const Finding&);
  std::vector<Finding> findings_;
  std::unordered_map<std::string, std::size_t> positions_;
};

// Makes one finding of those that reach a site by different paths through the runtimes. It comes after the rules,
// which may tell those paths apart.
void join_paths(std::vector<Finding>& findings);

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

  Report report_;
  FindingSet findings_{path_key};
  std::set<std::string> said_;
  std::size_t timelines_ = 0;
  std::map<std::optional<unsigned>, std::uint64_t> highest_peaks_;
};

}  // namespace zeleak
