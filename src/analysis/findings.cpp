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

}  // namespace zeleak
