#include "api/catalogue.hpp"

#include <algorithm>
#include <vector>

namespace zeleak {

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
