// Records the bytes that one launch touches, within a budget.
//
// A recorded access goes through the host, and takes some fifty times as long. But a missing wait belongs to a line of
// the program, and shows the first few times that the line runs. So each line has a credit of accesses, which the
// compilation of its kernel outweighs, and earns a few more with each launch. A launch that runs beside unwaited work
// is recorded whatever the credit.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "simulator/checks/effects.hpp"

namespace zesim {

class Recorder {
 public:
  // Launches must not overlap.
  explicit Recorder(Effects& effects);

  // What one of the CPU runtime's threads has recorded.
  class Part {
   public:
    explicit Part(Recorder& recorder) : recorder_(recorder) {}
    // For each call of the host. False once the budget is spent.
    bool spend() { return left_-- > 0 || refill(); }
    // `before` is null unless the host can read these bytes.
    void add(const spirv::Site& site, std::uint64_t path, const Interval& bytes, const char* before);

   private:
    friend Recorder;
    bool refill();

    Recorder& recorder_;
    std::int64_t left_ = 0;
    std::vector<Touch> touches_;
    std::array<std::size_t, 256> latest_{};  // of each site, by its address: the position in `touches_`
  };

  Part& new_part();
  [[nodiscard]] bool has_budget() const { return budget_ > 0; }
  // When the kernel has ended. False if some of its accesses are missing.
  bool finish();

 private:
  Effects& effects_;
  std::int64_t& credit_;
  std::int64_t granted_;
  std::atomic<std::int64_t> budget_;
  std::atomic<bool> is_cut_short_;
  std::mutex mutex_;
  std::list<Part> parts_;
};

}  // namespace zesim
