#include "analysis/findings.hpp"

#include <algorithm>

#include "os/unicode.hpp"

namespace zeleak {

void take_common_part(Amount& left, Amount& right) {
  const Amount common{std::min(left.count, right.count), std::min(left.bytes, right.bytes)};
  for (Amount* side : {&left, &right}) *side = {side->count - common.count, side->bytes - common.bytes};
}

void add_labels(std::set<std::string>& sample, std::span<const std::string> labels) {
  for (const std::string& label : labels) {
    if (!label.empty() && sample.size() < Finding::kMaxNames) sample.insert(valid_utf8(label));
  }
}

void keep_largest(std::vector<MemoryUser>& users, std::size_t most) {
  if (users.size() <= most + 1) return;
  MemoryUser rest{.kind = Kind::memory, .usage = Usage::rest};
  for (; users.size() > most; users.pop_back()) rest.amount += users.back().amount;
  users.push_back(rest);
  users.shrink_to_fit();
}

Urgency urgency_of(const Finding& finding) {
  if (finding.severity() == Severity::error) return Urgency::error;
  if (finding.type == FindingType::out_of_memory) return Urgency::out_of_memory;
  if (finding.fails_gate()) return Urgency::failing;
  return finding.type == FindingType::growth ? Urgency::growth : Urgency::other;
}

Finding as_finding(const MemoryUser& user) {
  return {.kind = user.kind,
          .function = user.function,
          .pool = user.pool,
          .amount = user.amount,
          .stack = user.stack,
          .labels = user.labels};
}

void drop_findings(std::vector<Finding>& findings, const std::function<bool(const Finding&)>& is_unwanted) {
  std::vector<std::optional<std::size_t>> position(findings.size());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (is_unwanted(findings[i])) continue;
    if (const auto parent = findings[i].parent) findings[i].set_parent(position[*parent]);
    if (kept != i) findings[kept] = std::move(findings[i]);
    position[i] = kept++;
  }
  findings.resize(kept);
}

void for_each_stack(Report& report, const std::function<void(Kind, Stack&)>& visit) {
  for (Finding& finding : report.findings) {
    visit(finding.kind, finding.stack);
    for (auto& [title, stack] : finding.related) visit(finding.kind, stack);
    for (MemoryUser& holder : finding.holders) visit(holder.kind, holder.stack);
  }
  for (Process& process : report.processes) {
    for (Band& band : process.bands) visit(band.site.kind, band.site.stack);
    for (Peak& peak : process.peaks ? std::span(*process.peaks) : std::span<Peak>()) {
      for (MemoryUser& site : peak.sites) visit(site.kind, site.stack);
    }
  }
}

}  // namespace zeleak
