#include "api/balance_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace zeleak {
namespace {

struct Cell {
  std::string label;
  std::uint64_t count;
  int order;
};

// Functions that the loader's table lacks go before its creates and after its destroys, so that the line which joins
// the two sides stays as the loader prints it.
std::vector<Cell> side(const Balance& balance, Kind kind, Role role) {
  const int unlisted = role == Role::acquire ? 0 : UINT8_MAX;
  std::vector<Cell> cells;
  for (const Function& row : lifetime_functions()) {
    const std::size_t index = index_of(id_of(row));
    if (row.role != role) continue;
    if (row.kind == kind && (row.table_order != 0 || balance.calls[index] != 0)) {
      cells.push_back({row.name, balance.calls[index], row.table_order != 0 ? row.table_order : unlisted});
    } else if (kind == row.log_kind && balance.logs[index] != 0) {
      cells.push_back({fmt::format("{} (logs)", row.name), balance.logs[index], unlisted});
    }
  }
  std::ranges::stable_sort(cells, {}, &Cell::order);
  return cells;
}

Cell first_function(Kind kind, Role role) {
  const auto find = [&](auto matches) { return std::ranges::find_if(lifetime_functions(), matches); };
  auto row = find([&](const Function& each) { return each.kind == kind && each.role == role; });
  if (row == lifetime_functions().end()) row = find([&](const Function& each) { return each.log_kind == kind; });
  return {row->name, 0, 0};
}

void append(std::string& text, const std::vector<Cell>& cells, std::string_view between) {
  for (const Cell& cell : cells) {
    if (&cell != cells.data()) text += between;
    text += fmt::format("{:>30} = {:<5}", cell.label, cell.count);
  }
}

}  // namespace

std::string balance_table(const Balance& balance) {
  std::string text = fmt::format("Check balance of create/destroy calls\n{:-<58}\n", "");
  for (Kind kind : kAllKinds) {
    if (layer_of(kind) != Layer::level_zero) continue;
    std::vector<Cell> creates = side(balance, kind, Role::acquire);
    std::vector<Cell> destroys = side(balance, kind, Role::release);
    const std::uint64_t leaked = balance.leaked[index_of(kind)];
    if (creates.empty() && destroys.empty() && leaked == 0) continue;
    if (creates.empty()) creates.push_back(first_function(kind, Role::acquire));
    if (destroys.empty()) destroys.push_back(first_function(kind, Role::release));

    append(text, creates, " |\n");
    text += " \\--->";
    append(text, destroys, fmt::format("\n{:>44}", "\\--->"));
    if (leaked != 0) text += fmt::format(" ---> LEAK = {}", leaked);
    text += '\n';
  }
  return text;
}

std::string without_upper_case_leak(std::string text) {
  for (auto at = text.find("LEAK"); at != std::string::npos; at = text.find("LEAK", at)) text.replace(at, 4, "leak");
  return text;
}

}  // namespace zeleak
