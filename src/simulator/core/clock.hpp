// A set of recent commands: those that something is ordered after.
#pragma once

#include <bitset>
#include <cstdint>

namespace zesim {

// Commands are numbered from 1, as they run. One that is kWindow older than the latest in the set
// counts as being in it, which can only hide a fault.
class Clock {
 public:
  static constexpr std::size_t kWindow = 256;

  [[nodiscard]] bool has(std::uint64_t command) const {
    return command <= latest_ && (latest_ - command >= kWindow || earlier_[latest_ - command]);
  }

  void add(std::uint64_t command) {
    Clock one;
    one.latest_ = command;
    one.earlier_[0] = true;
    *this |= one;
  }

  Clock& operator|=(const Clock& other) {
    if (other.latest_ > latest_) {
      earlier_ <<= other.latest_ - latest_;
      latest_ = other.latest_;
    }
    earlier_ |= other.earlier_ << (latest_ - other.latest_);
    return *this;
  }

 private:
  std::uint64_t latest_ = 0;
  std::bitset<kWindow> earlier_;  // bit i is the command `latest_ - i`
};

}  // namespace zesim
