#include "analysis/leftovers.hpp"

#include <algorithm>
#include <set>

#include "analysis/sites.hpp"

namespace zeleak {

void add_leftovers(Report& report, std::vector<Report> tests) {
  std::set<std::string> leaking;
  for (const Finding& finding : report.findings) {
    if (finding.is_open_and_unheld()) leaking.insert(site_key(finding));
  }
  for (Report& test : tests) {
    const auto process = std::ranges::find(report.processes, test.processes.at(0).pid, &Process::pid);
    for (Finding& finding : test.findings) {
      if (process == report.processes.end() || leaking.contains(site_key(finding))) continue;
      finding.shares = {{static_cast<std::uint32_t>(process - report.processes.begin()), finding.amount.count}};
      finding.parent.reset();
      finding.status = Status::open;
      finding.detail = "it was live after its test";
      report.findings.push_back(std::move(finding));
    }
  }
}

}  // namespace zeleak
