#include "analysis/coverage.hpp"

#include <set>

namespace zeleak {
namespace {

// Of some Level Zero objects.
struct Cover {
  const Finding* example = nullptr;  // one that is covered, by a rule if any is
  bool has_open = false;
  // One is covered by something that can only have been meant for Level Zero's objects, since it covers no other.
  bool is_deliberate = false;

  void add(const Cover& more) {
    if (more.example != nullptr && (example == nullptr || !example->is_suppressed())) example = more.example;
    has_open = has_open || more.has_open;
    is_deliberate = is_deliberate || more.is_deliberate;
  }
};

}  // namespace

void cover_by_level_zero_objects(Report& report, const RuleEffects& effects) {
  std::vector<Finding>& findings = report.findings;
  std::set<std::string_view> for_higher_layers;
  for (const Finding& finding : findings) {
    if (finding.is_suppressed() && !finding.is_held() && layer_of(finding.kind) != Layer::level_zero) {
      for_higher_layers.insert(finding.suppressed_by);
    }
  }

  // A context is shown under one of the objects that keep it, but each of them holds its caches.
  std::vector<Cover> own(findings.size());
  Cover shared;
  for (std::size_t i = findings.size(); i-- > 0;) {
    const Finding& finding = findings[i];
    if (finding.is_held() && layer_of(finding.kind) == Layer::level_zero) {
      const bool is_covered = effects.covered[i] || finding.is_in_baseline();
      const bool is_deliberate =
          finding.is_in_baseline() || (is_covered && !for_higher_layers.contains(finding.suppressed_by));
      own[i].add({is_covered ? &finding : nullptr, !is_covered, is_deliberate});
    }
    if (finding.kind == Kind::sycl_context) {
      shared.add(own[i]);
    } else if (finding.is_held()) {
      own[*finding.parent].add(own[i]);
    }
  }

  std::vector<bool> is_over_max(findings.size());
  for (const std::vector<std::size_t>& excess : effects.excess) {
    for (const std::size_t i : excess) is_over_max[i] = true;
  }
  for (std::size_t i = 0; i < findings.size(); ++i) {
    Finding& finding = findings[i];
    if (layer_of(finding.kind) != Layer::sycl || finding.is_held() || !finding.is_open()) continue;
    // Any number of allocations fit in one slab, so its being covered must not undo a maximum.
    if (finding.kind == Kind::sycl_usm && is_over_max[i]) continue;
    Cover cover = own[i];
    if (finding.type == FindingType::leak && has(finding.kind, trait::keeps_context | trait::is_cached_code)) {
      cover.add(shared);
    }
    // A rule for one queue matches the caches that were made for it, which says nothing about another queue.
    if (cover.example == nullptr || cover.has_open || (own[i].example == nullptr && !cover.is_deliberate)) continue;
    finding.follow(*cover.example);
  }
}

void cover_what_is_held(Report& report) {
  for (Finding& finding : report.findings) {
    if (finding.is_held() && finding.is_open()) finding.follow(report.findings[*finding.parent]);
  }
}

}  // namespace zeleak
