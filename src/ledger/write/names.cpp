#include "ledger/write/names.hpp"

#include <algorithm>
#include <unordered_set>

namespace zeleak::ledger {
namespace {

// Room comes in powers of two, so that a later name fits where an earlier one was.
std::size_t room_for(std::string_view text) { return std::bit_ceil(std::max(text.size(), kRefBytes)); }
std::size_t size_class_of(std::string_view text) { return static_cast<std::size_t>(std::countr_zero(room_for(text))); }

}  // namespace

void Names::with_name(std::string_view text, const std::function<void(Ref)>& attach) {
  const std::lock_guard lock(mutex_);
  attach(text.empty() ? 0 : intern(text.substr(0, kMaxBlobBytes)));
}

Ref Names::intern(std::string_view text) {
  if (const auto known = known_.find(text); known != known_.end()) return known->second;
  if (bytes_since_collection_ >= collect_after_) collect_unused();
  bytes_since_collection_ += room_for(text);

  std::vector<Ref>& free = free_[size_class_of(text)];
  if (free.empty()) free.push_back(journal_.new_blob(std::min(room_for(text), kMaxBlobBytes)));
  const Ref ref = free.back();
  known_.emplace(fill(region_.at<Blob>(ref), text), ref);
  free.pop_back();
  return ref;
}

void Names::collect_unused() {
  std::unordered_set<Ref> used;
  std::size_t objects = 0;
  for (const Kind family : kAllKinds) {
    objects_.for_each_unreleased(family, [&](const Object& object, State /*state*/) {
      ++objects;
      if (object.name != 0) used.insert(object.name);
    });
  }
  // The next collection waits for as much new text as this one had to look at, so its cost for each name is constant.
  bytes_since_collection_ = 0;
  collect_after_ = kLeastGarbage + objects * kRefBytes;
  for (auto entry = known_.begin(); entry != known_.end();) {
    const auto [text, ref] = *entry;
    if (used.contains(ref)) {
      collect_after_ += room_for(text);
      ++entry;
    } else {
      free_[size_class_of(text)].push_back(ref);
      entry = known_.erase(entry);
    }
  }
}

}  // namespace zeleak::ledger
