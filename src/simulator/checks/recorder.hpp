// Records the bytes that one launch touches, within a budget.
//
// A recorded access goes through the host, and takes some fifty times as long. But a missing wait belongs to a line of
// the program, and shows the first few times that the line runs. So each line has a credit of accesses, which the
// compilation of its kernel outweighs, and earns a few more with each launch. A line that comes to run beside unwaited
// work gets a second credit for that.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "simulator/checks/effects.hpp"
#include "simulator/memory/extents.hpp"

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
    void add(const spirv::Site& site, std::uint64_t path, const Interval& bytes, const Extent& extent);
    // The usual access goes on where the site's last one ended, inside the same allocation. That records it, and
    // gives its shift.
    std::optional<std::uintptr_t> extend(const spirv::Site& site, std::uint64_t path, const Interval& bytes) {
      const Run& run = run_of(site);
      if (run.position >= touches_.size()) return std::nullopt;
      Touch& touch = touches_[run.position];
      if (touch.site != &site || touch.path != path || bytes.begin < touch.bytes.begin ||
          bytes.begin > touch.bytes.end || bytes.size() > run.limit - bytes.begin) {
        return std::nullopt;
      }
      touch.bytes.end = std::max(touch.bytes.end, bytes.end);
      return run.shift;
    }

   private:
    friend Recorder;
    // The latest of a site.
    struct Run {
      std::size_t position = SIZE_MAX;  // in `touches_`
      std::uintptr_t limit = 0;
      std::uintptr_t shift = 0;
    };

    bool refill();
    Run& run_of(const spirv::Site& site) { return runs_[address_of(&site) / sizeof site % runs_.size()]; }

    Recorder& recorder_;
    std::int64_t left_ = 0;
    std::vector<Touch> touches_;
    std::array<Run, 128> runs_;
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
