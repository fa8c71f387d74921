// The objects whose release was taken to have come after the loader shut down.
//
// While a process exits, that cannot be told from a function that the driver lacks. A later release of the object that
// succeeds does tell, and is then the first one that counts.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "ledger/format.hpp"
#include "os/locks.hpp"

namespace zeleak::tracking {

class LateReleases {
 public:
  // `warning` may be null.
  void add(ledger::Link link, ledger::Error* warning) {
    const std::lock_guard lock(mutex_);
    warnings_[{link.record, link.version}] = warning;
  }

  bool contains(ledger::Link link) {
    const std::lock_guard lock(mutex_);
    return warnings_.contains({link.record, link.version});
  }

  void withdraw(ledger::Link link) {
    const std::lock_guard lock(mutex_);
    const auto entry = warnings_.extract({link.record, link.version});
    if (entry && entry.mapped() != nullptr) {
      ledger::shared(entry.mapped()->count).fetch_sub(1, std::memory_order_relaxed);
    }
  }

 private:
  os::Mutex mutex_;
  std::map<std::pair<ledger::Ref, std::uint32_t>, ledger::Error*> warnings_;
};

}  // namespace zeleak::tracking
