// Builds one report out of many, with one finding for each site.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <unordered_map>

#include "analysis/findings.hpp"

namespace zeleak {

// Holds each site's stack once, so memory follows the distinct sites, and takes time in proportion to what is added.
class Merger {
 public:
  // The whole has the first failure of a command, and the strictest criteria, among its parts.
  void add(Report part);
  void add_gap(const std::string& gap);
  void add_note(const std::string& note);

  // With the findings worst first, and each parent before its children.
  Report finish() &&;

 private:
  std::size_t add_finding(Finding finding);

  Report report_;
  std::unordered_map<std::string, std::size_t> sites_;
  std::set<std::string> said_;
  std::size_t timelines_ = 0;
};

}  // namespace zeleak
