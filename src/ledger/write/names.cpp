#include "ledger/write/names.hpp"

#include <algorithm>
#include <unordered_set>

namespace zeleak::ledger {
namespace {

// Room comes in powers of two, so that a later name fits where an earlier one was.
std::size_t room_for(std::string_view text) { return std::bit_ceil(std::max(text.size(), kRefBytes)); }
std::size_t size_class_of(std::string_view text) { return static_cast<std::size_t>(std::countr_zero(room_for(text))); }

}  // namespace

void Names::with_name(std::string_view text, Ref label, const std::function<void(Ref)>& attach) {
  const std::lock_guard lock(mutex_);
  attach(joined(text, label));
}

void Names::rename(std::uint64_t value, std::string_view text) {
  const std::lock_guard lock(mutex_);
  Ref old = 0;
  objects_.amend(value, [&](const Object& object) { old = object.name; });
  const Ref name = joined(text, old);
  objects_.amend(value, [&](Object& object) { object.name = name; });
}

void Names::set_holders(const std::function<const std::string*(const Object&)>& holder_of) {
  const std::lock_guard lock(mutex_);
  // A new name may start a collection, which takes every shard's lock. So the changes are listed first.
  std::vector<std::pair<Object, std::string>> changes;
  for (const Kind family : kAllKinds) {
    objects_.for_each_unreleased(family, [&](const Object& object, State /*state*/) {
      const std::string* holder = holder_of(object);
      const std::string_view old = text_of(object.name);
      const std::size_t label = old.find('\0');
      std::string text(old.substr(0, label == std::string_view::npos ? label : old.find('\0', label + 1)));
      if (holder != nullptr) text.append(label == std::string_view::npos ? 2 : 1, '\0').append(*holder);
      if (text != old) changes.emplace_back(object, std::move(text));
    });
  }
  for (const auto& [object, text] : changes) {
    const Ref name = name_for(text);
    const Ref old = object.name;
    objects_.amend(family_of(object.kind), object.value, {}, [&](Record& record) {
      if (record.object.name == old) record.object.name = name;
    });
  }
}

Ref Names::exchange_label(Ref old, std::string_view label) {
  const std::lock_guard lock(mutex_);
  const Ref ref = label.empty() ? 0 : intern(std::string(1, '\0').append(label)) | kIsOnlyLabel;
  if (ref != 0) labels_in_force_.insert(ref);
  if (old != 0) labels_in_force_.erase(labels_in_force_.find(old));
  return ref;
}

std::string Names::name_of(Kind family, std::uint64_t value) {
  const std::lock_guard lock(mutex_);
  const Found found = objects_.find(family, value);
  const std::string_view text = text_of(found.state == State::live ? found.object.name : 0);
  return std::string(text.substr(0, text.find('\0')));
}

std::string_view Names::text_of(Ref ref) const {
  if (ref == 0) return {};
  const Blob& blob = region_.at<Blob>(ref & ~kIsOnlyLabel);
  return {reinterpret_cast<const char*>(&blob + 1), blob.size};
}

Ref Names::joined(std::string_view name, Ref labelled) {
  const std::string_view other = text_of(labelled);
  return name_for(std::string(name).append(other.substr(std::min(other.find('\0'), other.size()))));
}

Ref Names::name_for(std::string_view text) {
  const bool is_only_label = text.rfind('\0') == 0;
  return text.empty() ? 0 : intern(text.substr(0, kMaxBlobBytes)) | (is_only_label ? kIsOnlyLabel : 0);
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
  for (const Ref label : labels_in_force_) used.insert(label & ~kIsOnlyLabel);
  std::size_t objects = 0;
  for (const Kind family : kAllKinds) {
    objects_.for_each_unreleased(family, [&](const Object& object, State /*state*/) {
      ++objects;
      if (object.name != 0) used.insert(object.name & ~kIsOnlyLabel);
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
