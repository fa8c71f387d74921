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

// The call that gave a command.
struct Origin {
  std::uint64_t token = 0;  // the simulator only keeps it, and hands it back
  // Of a command of SYCL's. It follows all earlier ones of its queue that have another count of barriers, whatever the
  // adapter has made of that.
  std::uint64_t queue = 0;
  std::uint32_t barriers = 0;
  bool is_out_of_order = false;
};

// Who asks whether work has ended.
enum class Asker : std::uint8_t {
  program,
  sycl_query,      // the program, or a library of its that only tidies up
  adapter,         // SYCL's, for its own bookkeeping
  runtime_thread,  // one of SYCL's, before a host task
};

enum class By : std::uint8_t { kernel, copy, fill, host };

enum class Problem : std::uint8_t {
  out_of_bounds,
  out_of_local_bounds,
  freed,
  uninitialized,
  device_memory,   // the host touches it
  unordered,       // it conflicts with an earlier access
  changed,         // the host has changed or freed a copy's ordinary memory before the wait
  freed_under_it,  // the origin is the free, and the access is that of a command that was not waited for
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

// The command that an access conflicts with.
struct Earlier {
  Origin origin;
  By by{};
  bool is_write = false;
  const char* kernel = "";
};

struct Fault {
  Access access;            // of a kernel: that of its lowest work-item
  std::uint64_t count = 1;  // of a kernel: how many work-items made it
  Origin origin;
  const char* kernel = "";
  const KernelFrame* frames = nullptr;  // innermost first
  std::size_t frame_count = 0;
  const void* signal_context = nullptr;  // of the host's: the ucontext_t, on this thread's stack
  Earlier earlier;
  bool is_provisional = false;  // it may yet be withdrawn, so nobody is told of it now
};

struct Tracer {
  // Both are about the call that this thread is in.
  Origin (*origin)() noexcept;
  Asker (*asker)() noexcept;
  // Returns what `withdraw` takes.
  void* (*report)(const Fault& fault) noexcept;
  void (*withdraw)(void* report) noexcept;
  // After a fault of the host's, with no lock held: tells the user of it now. After others, the tracer does so by
  // itself.
  void (*announce)() noexcept;
  // This kernel will run unchecked.
  void (*exempt)(const char* kernel) noexcept;
  void (*count_launch)(bool is_checked) noexcept;
  // Not all bytes of a checked launch are on record for missing waits.
  void (*count_partial_launch)() noexcept;
  // Whether the process is a rank of an MPI job, whose peers may read its memory through the kernel.
  bool (*is_rank)() noexcept;
};

// The tracer exports this. Calling it says that the simulator checks accesses. A change above needs a new name.
using Connect = const Tracer*() noexcept;
inline constexpr const char* kConnect = "zeleak_preload_channel_1";

}  // namespace channel
