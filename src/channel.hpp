// What the simulator and the tracer tell each other. It is all that the two share.
//
// The simulator sees accesses, and the tracer knows stacks. So the simulator sends each fault here, and the tracer
// makes an ordinary finding of it. No function of the tracer's calls the driver, and only a fault of the host's takes a
// stack, so the simulator may hold its lock for all others.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace channel {

// The call that gave a command. The simulator only keeps it, and hands it back.
struct Origin {
  std::array<std::uint64_t, 2> words{};
};

enum class By : std::uint8_t { kernel, copy, fill, host };

enum class Problem : std::uint8_t {
  out_of_bounds,
  out_of_local_bounds,
  freed,
  uninitialized,
  device_memory,  // the host touches it
  // These three are in no allocation.
  null_pointer,
  host_memory,  // a kernel touches ordinary memory
  unmapped,
};

struct Access {
  Problem problem{};
  By by{};
  bool is_write = false;
  std::uint64_t address = 0;
  std::uint64_t size = 0;  // 0 if it is not known
  // The allocation or the local memory, if there is one.
  std::uint64_t begin = 0;
  std::uint64_t allocated = 0;
  std::array<std::uint64_t, 3> work_item{};
};

// The texts are empty if they are not known.
struct KernelFrame {
  const char* function = "";
  const char* file = "";
  std::uint32_t line = 0;
};

struct Fault {
  Access access;            // of a kernel: that of its lowest work-item
  std::uint64_t count = 1;  // of a kernel: how many work-items made it
  Origin origin;
  const char* kernel = "";
  const KernelFrame* frames = nullptr;  // innermost first
  std::size_t frame_count = 0;
  const void* signal_context = nullptr;  // of the host's: the ucontext_t, on this thread's stack
};

struct Tracer {
  // Of the command that this thread is appending.
  Origin (*origin)() noexcept;
  void (*report)(const Fault& fault) noexcept;
  // This kernel will run unchecked.
  void (*exempt)(const char* kernel) noexcept;
  void (*count_launch)(bool is_checked) noexcept;
};

// The tracer exports this. Calling it says that the simulator checks accesses. A change above needs a new name.
using Connect = const Tracer*() noexcept;
inline constexpr const char* kConnect = "zeleak_preload_channel_1";

}  // namespace channel
