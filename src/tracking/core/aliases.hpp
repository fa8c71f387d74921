// With two drivers the loader wraps handles, so an object can have two values: the loader's and the driver's.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "ledger/write/objects.hpp"
#include "os/locks.hpp"
#include "tracking/core/sweeper.hpp"

namespace zeleak::tracking {

class Aliases {
 public:
  explicit Aliases(const ledger::Objects& objects) : objects_(objects) {}

  void add(Kind family, std::uint64_t alias, std::uint64_t original, ledger::Link link) {
    const std::lock_guard lock(mutex_);
    sweeper_.sweep_if_due(entries_, [&](const auto& entry) { return objects_.is_gone(entry.second.link); });
    entries_[{family, alias}] = {original, link};
    any_ = true;
  }

  [[nodiscard]] bool empty() const { return !any_; }

  // The value under which the object is on record, while it is live.
  std::optional<std::uint64_t> original_of(Kind family, std::uint64_t alias) {
    if (empty()) return std::nullopt;
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find({family, alias});
    if (found == entries_.end() || objects_.is_gone(found->second.link)) return std::nullopt;
    return found->second.original;
  }

 private:
  struct Entry {
    std::uint64_t original;
    ledger::Link link;
  };

  const ledger::Objects& objects_;
  std::atomic<bool> any_ = false;
  os::Mutex mutex_;
  std::map<std::pair<Kind, std::uint64_t>, Entry> entries_;
  Sweeper sweeper_;
};

}  // namespace zeleak::tracking
