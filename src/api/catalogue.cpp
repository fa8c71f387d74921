#include "api/catalogue.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "api/rows.hpp"

namespace zeleak {
namespace {

using row_words::kRows;

static_assert(std::ranges::all_of(kRows, [](const Function& row) {
  const bool counted = index_of(row.id) < kLifetimeFunctionCount;
  return counted == (changes_lifetime(row.role) && row.layer == Layer::level_zero) &&
         row.stack_words <= arch::kMaxStackWords;
}));

}  // namespace

constinit const std::array<Function, kFunctionCount> kCatalogue = kRows;

constinit const std::uint32_t kCatalogueHash = [] {
  std::uint32_t hash = 0;
  for (const Function& row : kRows) {
    for (char letter : row.name) hash = hash * 31 + static_cast<unsigned char>(letter);
  }
  return hash;
}();

std::optional<FunctionId> function_named(std::string_view name) {
  // Runtimes look up hundreds of names as they start.
  static constexpr auto kByName = [] {
    std::array<std::string_view, kFunctionCount> names{};
    std::array<std::uint16_t, kFunctionCount> order{};
    for (std::uint16_t i = 0; i < kFunctionCount; ++i) names[order[i] = i] = kRows[i].name;
    std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return names[a] < names[b]; });
    return order;
  }();
  const auto name_at = [](std::size_t index) {
    return std::string_view(kCatalogue[index].name, strnlen(kCatalogue[index].name, sizeof Function::name));
  };
  const auto* found = std::ranges::lower_bound(kByName, name, {}, name_at);
  const bool is_known =
      found != kByName.end() && name_at(*found) == name && kCatalogue[*found].layer == Layer::level_zero;
  return is_known ? std::optional(FunctionId{*found}) : std::nullopt;
}

SyclRow sycl_row(std::string_view name, SyclRelease release,
                 const std::function<std::optional<std::size_t>()>& ask_arity) {
  std::vector<const Function*> rows;  // the oldest first
  for (const Function& row : kCatalogue) {
    const std::string_view own = row.name;
    if (row.layer == Layer::sycl && !row.exported && own.substr(0, own.find('_')) == name) rows.push_back(&row);
  }
  if (rows.empty()) return {};
  const std::optional<std::size_t> arity = is_known(release) ? std::nullopt : ask_arity();
  const auto fits = [&](const Function* row) {
    if (is_known(release)) return row->first_release <= release && release <= row->last_release;
    if (!arity) return rows.size() == 1;
    // A release that went unread would be a false leak, and new arguments have always come after its object.
    const bool may_gain = row->role == Role::hand_on || row->role == Role::retain ||
                          (row->role == Role::release && row->event == kNoWord);
    return row->arity == *arity || (may_gain && row->arity < *arity);
  };
  const auto found = std::find_if(rows.rbegin(), rows.rend(), fits);
  return found != rows.rend() ? SyclRow{*found} : SyclRow{.is_unread = true};
}

bool sounds_like_acquire(std::string_view name) {
  const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
  if (!name.starts_with("ze") || name.starts_with("zes") || has("Callback") || has("Get")) return false;
  return has("Create") || has("Alloc") || has("Open") || has("Import") || has("Instantiate");
}

}  // namespace zeleak
