// Protects the pages of shared and host memory that the host must not touch yet. The caller has a lock.
#pragma once

#include <map>

#include "simulator/checks/footprint.hpp"

namespace zesim {

struct Guard {
  Interval pages;
  bool stops_reads = false;  // and not only writes

  auto operator<=>(const Guard&) const = default;  // NOLINT(modernize-use-nullptr): it has no pointer
};

// With `only_whole`, a page gets none unless all its allocated bytes were touched alike. Then not even a system call
// that nothing intercepts can fail in a correct program.
std::vector<Guard> guards_for(const Footprint& footprint, bool only_whole);

class PageGuards {
 public:
  // Each guard costs every command two system calls.
  static constexpr std::size_t kMost = 64;

  // These two take effect at the next `raise`, and need the guards to be lowered.
  void add(const std::vector<Guard>& guards);
  void remove(const std::vector<Guard>& guards);
  [[nodiscard]] std::size_t size() const { return uses_.size(); }
  [[nodiscard]] std::size_t pages() const;
  [[nodiscard]] bool covers(std::uintptr_t address) const;

  void raise();
  void lower();
  // Until the next `raise`.
  static void open_page(std::uintptr_t address);

 private:
  std::map<Guard, unsigned> uses_;
  bool is_raised_ = false;
};

}  // namespace zesim
