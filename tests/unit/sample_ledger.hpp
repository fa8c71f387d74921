// A ledger that is written directly, with no program and no driver.
#pragma once

#include "ledger/read/snapshot.hpp"
#include "ledger/write/journal.hpp"
#include "ledger/write/objects.hpp"

namespace zeleak::ledger {

struct SampleLedger {
  Link create(const Object& object) {
    objects.insert(object, Objects::SameValue::is_another_object);
    ++counters.created[index_of(object.kind)];
    return objects.find(object.kind, object.value).link;
  }
  Link create_event(std::uint64_t value, std::uint64_t bytes = 0) {
    return create({.value = value, .bytes = bytes, .function = FunctionId::zeEventCreate, .kind = Kind::event});
  }

  // Returns the state that the event was in.
  State release_event(std::uint64_t value, bool succeeds = true) {
    const Found found = objects.retire(Kind::event, value, {}, 0);
    if (found.state != State::live) return found.state;
    objects.settle(found.link, succeeds);
    if (succeeds) ++counters.destroyed[index_of(Kind::event)];
    return State::live;
  }

  [[nodiscard]] int descriptor() { return region.open_for_reading(owner); }

  [[nodiscard]] std::string bytes() const {
    std::string all;
    for (Ref block = 0; block < region.header().blocks; ++block) {
      all.append(&region.at<char>(block * kRefsPerBlock), kBlockBytes);
    }
    return all;
  }

  Region region;
  Journal journal{region, {1, 2, 3, "host", {"program", "argument"}}};
  Objects objects{region};
  Counters& counters = journal.new_counters();
  os::Descriptor owner;
};

}  // namespace zeleak::ledger
