#include "analysis/findings.hpp"

namespace zeleak {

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
