#include "analysis/merger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "analysis/sites.hpp"
#include "os/unicode.hpp"

namespace zeleak {
namespace {

// So many processes keep their timeline and all the sites of their peaks, which are larger than all else about them.
constexpr std::size_t kMostInDetail = 64;

Criteria strictest(Criteria one, const Criteria& other) {
  one.allocators.insert(other.allocators.begin(), other.allocators.end());
  return {one.fail_on | other.fail_on, one.allow_idle && other.allow_idle,
          one.default_suppressions && other.default_suppressions, one.fail_on_blocks || other.fail_on_blocks,
          one.allocators};
}

int place_in_report(Severity severity) {
  switch (severity) {
    case Severity::error:
      return 0;
    case Severity::leak:
      return 1;
    default:
      return 2;
  }
}

}  // namespace

void absorb(Finding& into, Finding& more) {
  if (into.has_one_size()) {
    if (more.amount.bytes > into.amount.bytes) {
      std::tie(into.amount.bytes, into.holders, into.detail) = std::tie(more.amount.bytes, more.holders, more.detail);
    }
    more.amount.bytes = 0;
  }
  into.amount += more.amount;
  for (const Share& share : more.shares) {
    // Processes arrive in order, so this search ends at the back.
    const auto place = std::ranges::lower_bound(into.shares, share.process, {}, &Share::process);
    if (place != into.shares.end() && place->process == share.process) {
      place->count += share.count;
    } else {
      into.shares.insert(place, share);
    }
  }
  into.devices.merge(more.devices);
  into.held_by.merge(more.held_by);
  for (const auto texts : {&Finding::names, &Finding::labels}) {
    (into.*texts).merge(more.*texts);
    while ((into.*texts).size() > Finding::kMaxNames) (into.*texts).erase(std::prev((into.*texts).end()));
  }
  if (more.ownership == Ownership::leaked && into.ownership == Ownership::kept) into.ownership = Ownership::leaked;
  into.outlived_parent = into.outlived_parent && more.outlived_parent;
  into.related.merge(more.related);
}

void sort_worst_first(std::vector<Finding>& findings) {
  std::vector<std::size_t> depth(findings.size());
  std::vector<Amount> with_children(findings.size());
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (const auto parent = findings[i].parent) depth[i] = depth[*parent] + 1;
  }
  for (std::size_t i = findings.size(); i-- > 0;) {
    with_children[i] += {findings[i].amount.count, memory_of(findings[i].kind, findings[i].amount.bytes)};
    if (findings[i].parent && !findings[i].is_held()) with_children[*findings[i].parent] += with_children[i];
  }
  std::vector<std::size_t> order(findings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::tuple(place_in_report(findings[i].severity()), depth[i], ~with_children[i].bytes,
                      ~with_children[i].count);
  });

  std::vector<std::size_t> position(findings.size());
  for (std::size_t i = 0; i < order.size(); ++i) position[order[i]] = i;
  for (Finding& finding : findings) {
    if (finding.parent) finding.parent = position[*finding.parent];
  }
  // In place, so that a large report is not in memory twice.
  for (std::size_t i = 0; i < findings.size(); ++i) {
    while (position[i] != i) {
      std::swap(findings[i], findings[position[i]]);
      std::swap(position[i], position[position[i]]);
    }
  }
}

void Merger::add_process(Process process) {
  if (!process.timeline.empty() && ++timelines_ > kMostInDetail) {
    process.timeline = std::vector<Moment>();
    process.bands = std::vector<Band>();
  }
  for (Peak& peak : process.peaks ? std::span(*process.peaks) : std::span<Peak>()) {
    std::uint64_t& highest = highest_peaks_[peak.device];
    if (report_.processes.size() >= kMostInDetail && peak.bytes <= highest) keep_largest(peak.sites, 1);
    highest = std::max(highest, peak.bytes);
  }
  report_.processes.push_back(std::move(process));
}

std::size_t FindingSet::position_for(const Finding& finding, std::size_t if_new) {
  // Children stay apart by their parent's site, since a rule for one parent must not cover another's.
  const Ownership ownership = finding.ownership == Ownership::kept ? Ownership::leaked : finding.ownership;
  const std::string key =
      fmt::format("{} {} {:d}{:d}{:d}{:d} {} {}:{} {}",
                  fmt::underlying(finding.is_open() ? Status::open : finding.status), fmt::underlying(ownership),
                  finding.slab, finding.live_when_ended, finding.held_by.empty(), finding.lost_reference,
                  finding.parent ? *finding.parent + 1 : 0, finding.injected ? finding.injected->function : "",
                  finding.injected ? finding.injected->call : 0, key_of_(finding));
  return positions_.try_emplace(key, if_new).first->second;
}

// They are merged in place, so that one large report is not in memory twice.
void FindingSet::add(std::vector<Finding> findings) {
  const std::size_t first = findings_.size();
  if (first == 0) {
    findings_ = std::move(findings);
  } else {
    std::ranges::move(findings, std::back_inserter(findings_));
  }
  std::vector<std::size_t> positions;
  std::size_t sites = first;
  for (std::size_t i = first; i < findings_.size(); ++i) {
    Finding& finding = findings_[i];
    if (finding.parent) finding.parent = positions[*finding.parent];
    const std::size_t position = positions.emplace_back(position_for(finding, sites));
    if (position != sites) {
      absorb(findings_[position], finding);
    } else if (sites++ != i) {
      findings_[position] = std::move(finding);
    }
  }
  findings_.resize(sites);
}

std::vector<Finding> FindingSet::worst_first() && {
  positions_ = {};  // sorting needs the room
  sort_worst_first(findings_);
  return std::move(findings_);
}

void join_paths(std::vector<Finding>& findings) {
  FindingSet joined(
      [](const Finding& finding) { return fmt::format("{}{}{}", finding.suppressed_by, '\0', site_key(finding)); });
  joined.add(std::move(findings));
  findings = std::move(joined).worst_first();
}

void Merger::add(Report part) {
  const auto first_process = static_cast<std::uint32_t>(report_.processes.size());
  for (Process& process : part.processes) add_process(std::move(process));
  for (Finding& finding : part.findings) {
    for (Share& share : finding.shares) share.process += first_process;
    const auto was_killed = [&](const Share& share) {
      return report_.processes[share.process].ending.how == Ending::How::signal;
    };
    if (finding.type == FindingType::leak && !finding.shares.empty() &&
        std::ranges::all_of(finding.shares, was_killed)) {
      finding.live_when_ended = true;
    }
  }
  findings_.add(std::move(part.findings));
  report_.traced = report_.traced || part.traced;
  report_.layers |= part.layers;
  if (part.program && !(report_.program && report_.program->is_failure())) report_.program = part.program;
  if (part.criteria) report_.criteria = strictest(report_.criteria.value_or(*part.criteria), *part.criteria);
  for (const std::string& gap : part.gaps) add_gap(gap);
  for (const std::string& note : part.notes) add_note(note);
  std::ranges::move(part.gave_up, std::back_inserter(report_.gave_up));
}

void Merger::add_gap(const std::string& gap) {
  if (said_.insert("gap " + gap).second) report_.gaps.push_back(valid_utf8(gap));
}

void Merger::add_note(const std::string& note) {
  if (said_.insert("note " + note).second) report_.notes.push_back(valid_utf8(note));
}

Report Merger::finish() && {
  report_.findings = std::move(findings_).worst_first();
  return std::move(report_);
}

}  // namespace zeleak
