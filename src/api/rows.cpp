// What catalogue.hpp declares and the compiler works out from the rows.
#include "api/rows.hpp"

#include <algorithm>
#include <cstring>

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

}  // namespace zeleak
