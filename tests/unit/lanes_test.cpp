// Lanes only share out the work: on seeded scripts, they give the verdicts of a single CommandOrder.
#include <gtest/gtest.h>

#include <memory>
#include <random>

#include "tracking/checks/in_flight.hpp"

namespace zeleak::tracking {
namespace {

class LaneScript {
 public:
  explicit LaneScript(unsigned seed) : random_(seed), streams_(2 + seed % (2 * kLanes)), events_(4 + 8 * (seed % 7)) {
    for (std::uint64_t i = 1; i <= streams_; ++i) open(name_for(Kind::command_list, i));
  }

  void step() {
    const Name stream = any(Kind::command_list, streams_);
    const Name event = any(Kind::event, events_);
    switch (random_() % 16) {
      case 0:
        lanes_->waited_for_stream(stream);
        return single_.waited_for_stream(stream);
      case 1:
        // A wait for an event that nothing signals completes everything, which would leave little to compare.
        if (single_.waited_for_signal(event)) lanes_->waited_for_signal(event);
        return;
      case 2:
        lanes_->signalled_by_host(event);
        return single_.signalled_by_host(event);
      case 3:
        return release(event);
      case 4:
        release(stream);
        return open(stream);
      case 5:
      case 6:
      case 7:
        if (!used_.empty()) release(used_[random_() % used_.size()]);
        return;
      default:
        return submit(stream, event);
    }
  }

  [[nodiscard]] unsigned releases_in_flight() const { return releases_in_flight_; }

 private:
  Name any(Kind kind, std::uint64_t count) { return name_for(kind, 1 + random_() % count); }

  void open(Name stream) {
    const bool in_order = random_() % 2 == 0;
    lanes_->open(stream, in_order);
    single_.open(stream, in_order);
  }

  // Each command names one new block and one old one, so that no block has more users than are remembered.
  void submit(Name stream, Name event) {
    used_.push_back(name_for(Kind::memory, used_.size() + 1));
    const std::array names{used_.back(), used_[(used_.size() - 1) / 2]};
    const std::array waits{any(Kind::event, events_)};
    const Submission command{.is_barrier = random_() % 8 == 0,
                             .is_awaited = random_() % 32 == 0,
                             .waits = std::span(waits).first(random_() % 4 == 0 ? 1 : 0),
                             .signal = random_() % 4 == 0 ? event : Name::none,
                             .names = names};
    const CommandOrder::Ordinal ordinal = lanes_->submit(stream, command);
    EXPECT_EQ(ordinal, single_.submit(stream, command));
    if (random_() % 16 != 0) return;
    lanes_->withdraw(stream, ordinal, ordinal);
    single_.withdraw(stream, ordinal, ordinal);
  }

  void release(Name object) {
    const bool is_in_flight = single_.pending_user(object).has_value();
    single_.forget(object);
    EXPECT_EQ(lanes_->release_if_idle(object), !is_in_flight);
    EXPECT_EQ(lanes_->release(object, false).has_value(), is_in_flight);
    if (is_in_flight) ++releases_in_flight_;
  }

  std::mt19937 random_;
  std::uint64_t streams_;
  std::uint64_t events_;
  std::unique_ptr<InFlightCommands> lanes_ = std::make_unique<InFlightCommands>();
  Census census_;
  CommandOrder single_{{census_, 0}};
  std::vector<Name> used_;
  unsigned releases_in_flight_ = 0;
};

TEST(Lanes, GiveTheVerdictsOfASingleOrder) {
  unsigned releases_in_flight = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    LaneScript script(seed);
    for (int i = 0; i < 400 && !HasFailure(); ++i) script.step();
    releases_in_flight += script.releases_in_flight();
  }
  EXPECT_GT(releases_in_flight, 1000U);
}

}  // namespace
}  // namespace zeleak::tracking
