// What a launch of SYCL's does with pointers. Most kernels only take them. But SYCL runs its fills and 2D copies as
// kernels of its own, whose arguments say exactly which bytes they touch.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "os/locks.hpp"
#include "tracking/core/command.hpp"
#include "tracking/core/sycl_call.hpp"
#include "tracking/core/sycl_thread.hpp"

namespace zeleak::tracking {

struct MemoryKernel {
  FunctionId command{};            // the function that does the same without a kernel
  std::uint8_t element_bytes = 0;  // 0 unless the type in its name is a fundamental one
  bool is_rounded = false;         // its range is, so it gets the true one and then all else as one structure

  static std::optional<MemoryKernel> named(std::string_view name);
};

class MemoryKernels {
 public:
  // For each new kernel, since it may have the address of an earlier one.
  void note_created(std::uint64_t kernel, std::string_view name);
  std::optional<MemoryKernel> find(std::uint64_t kernel);

 private:
  std::atomic<bool> has_any_ = false;  // relaxed order does: the runtime orders a launch after the create
  os::SpinLock lock_;
  std::unordered_map<std::uint64_t, MemoryKernel> kernels_;
};

// The pointers in the commands of each finalized graph.
struct SyclGraphs {
  os::Mutex mutex;
  std::unordered_map<std::uint64_t, std::vector<Pointer>> pointers;
};

// For urKernelSetArgPointer and urKernelSetArgValue.
void set_sycl_argument(SyclThread& thread, const SyclCall& call);

// Adds the pointers of a launch, on a queue or in a graph. If the kernel is one of SYCL's own, returns the function
// that it stands for.
std::optional<FunctionId> add_pointers_of_launch(SyclThread& thread, MemoryKernels& kernels, const SyclCall& call,
                                                 std::vector<Pointer>& pointers);

}  // namespace zeleak::tracking
