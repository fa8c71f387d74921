#include "analysis/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/sites.hpp"
#include "symbols/python_frames.hpp"

namespace zeleak {
namespace {

using Totals = std::map<std::string, Amount>;

Totals totals_by_site(const std::vector<Finding>& findings) {
  Totals totals;
  for (const Finding& finding : findings) totals[site_key(finding)] += finding.amount;
  return totals;
}

bool has_python_frames(const Report& report) {
  return std::ranges::any_of(report.findings, [](const Finding& finding) {
    return std::ranges::count(finding.stack, Language::python, &Frame::language) != 0;
  });
}

bool lacks_debug_info(const Finding& finding) {
  const Frame* frame = user_frame(finding.stack);
  return frame != nullptr && frame->file.empty();
}

// Without debug info, a function that was inlined has no frame, and its caller is blamed. A looser match would let a
// new leak pass as an old one, so the finding stays new, and the report says what may have happened.
void explain_renamed_sites(Report& report) {
  std::map<std::tuple<FindingType, Kind, std::string>, bool> gone_without_debug_info;
  for (const Finding& old : report.gone) {
    gone_without_debug_info[{old.type, old.kind, old.function}] |= lacks_debug_info(old);
  }
  std::set<std::string> builds;
  for (const Finding& finding : report.findings) {
    const auto old = gone_without_debug_info.find({finding.type, finding.kind, finding.function});
    if (!finding.is_open() || old == gone_without_debug_info.end()) continue;
    if (old->second) builds.emplace("the build that the baseline was made with");
    if (lacks_debug_info(finding)) builds.insert(user_frame(finding.stack)->module.str());
  }
  for (const std::string& build : builds) {
    report.notes.push_back(build +
                           " has no debug info, so a change in inlining changes the function that is blamed, and a "
                           "known finding looks new; build with -g, and write the baseline again");
  }
}

}  // namespace

void apply_baseline(Report& report, const Report& baseline) {
  // If either does not know SYCL's objects, all that the two have in common is Level Zero's, held or not.
  const bool by_holders = (baseline.layers & report.layers)[index_of(Layer::sycl)];
  const auto is_judged = [&](const Finding& finding) {
    return !by_holders || (!finding.is_held() && finding.ownership != Ownership::cached);
  };
  // Likewise, if only one has Python's frames, the two are compared without them.
  const bool by_python = has_python_frames(baseline) == has_python_frames(report);
  const auto key_of = [&](const Finding& finding) {
    if (by_python) return fingerprint(finding);
    return fingerprint({.type = finding.type,
                        .kind = finding.kind,
                        .function = finding.function,
                        .stack = without_python_frames(finding.stack)});
  };
  const auto totals_of = [&](const std::vector<Finding>& findings) {
    Totals totals;
    for (const Finding& finding : findings) {
      if (is_judged(finding)) totals[key_of(finding)] += finding.amount;
    }
    return totals;
  };
  const Totals before = totals_of(baseline.findings);
  const Totals now = totals_of(report.findings);
  for (Finding& finding : report.findings) {
    const auto old = before.find(key_of(finding));
    if (finding.is_suppressed()) continue;
    finding.status = Status::open;
    if (old == before.end() || !is_judged(finding)) continue;
    const Amount total = now.at(old->first);
    // How far growth gets depends on how long the run is.
    if (finding.type == FindingType::growth || (total.count <= old->second.count && total.bytes <= old->second.bytes)) {
      finding.status = Status::in_baseline;
      continue;
    }
    finding.detail = total.count > old->second.count
                         ? fmt::format("grown from {} in the baseline to {}", old->second.count, total.count)
                         : fmt::format("grown from {} bytes in the baseline to {}", old->second.bytes, total.bytes);
  }
  for (const Finding& finding : baseline.findings) {
    const bool could_be_found = is_judged(finding) && report.layers[index_of(layer_of(finding.kind))];
    if (could_be_found && !finding.is_suppressed() && !now.contains(key_of(finding))) report.gone.push_back(finding);
  }
  explain_renamed_sites(report);
}

void match_languages(Report& one, Report& other) {
  if (one.findings.empty() || other.findings.empty() || has_python_frames(one) == has_python_frames(other)) return;
  for (Report* report : {&one, &other}) {
    for (Finding& finding : report->findings) finding.stack = without_python_frames(std::move(finding.stack));
  }
}

std::vector<Finding> gains(const std::vector<Finding>& before, const std::vector<Finding>& after) {
  Totals same_site = totals_by_site(before);
  const Totals sites_after = totals_by_site(after);
  Totals moved;
  for (const Finding& finding : before) {
    if (!sites_after.contains(site_key(finding))) moved[fingerprint(finding)] += finding.amount;
  }

  std::vector<Finding> grown;
  std::vector<std::optional<std::size_t>> position;
  for (Finding finding : after) {
    const auto old = same_site.find(site_key(finding));
    const Amount whole = finding.amount;
    take_common_part(finding.amount, old != same_site.end() ? old->second : moved[fingerprint(finding)]);
    position.emplace_back();
    if (finding.amount == Amount{}) continue;
    if (finding.has_one_size()) finding.amount = whole;
    std::uint64_t left = finding.amount.count;
    for (Share& share : finding.shares) left -= share.count = std::min(share.count, left);
    finding.set_parent(finding.parent ? position[*finding.parent] : std::nullopt);
    if (finding.is_in_baseline()) finding.status = Status::open;
    position.back() = grown.size();
    grown.push_back(std::move(finding));
  }
  return grown;
}

}  // namespace zeleak
