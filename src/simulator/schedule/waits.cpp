#include "simulator/schedule/waits.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "simulator/checks/missing_waits.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/core/settings.hpp"

namespace zesim {
namespace {

struct Submitter {
  long thread = 0;
};

bool is_asleep(long thread) {
  std::ifstream file("/proc/self/task/" + std::to_string(thread) + "/stat");
  std::string line;
  std::getline(file, line);
  const std::size_t name_ends = line.rfind(") ");
  return name_ends == std::string::npos || line[name_ends + 2] == 'S';
}

// A host task waits on a thread of SYCL's, and dpnp puts one after every kernel. If that wait ended at once, it would
// be a matter of luck whether the program's next command met the kernel still unwaited. So the work lasts, as on a GPU,
// until the program has gone on by some commands or has stopped to wait for something.
void let_program_go_ahead(const Clock& clock) {
  constexpr std::uint64_t kCommandsAhead = 8;
  constexpr std::uint64_t kStepNanoseconds = 100'000;
  constexpr int kStepsAsleep = 3;
  const std::uint64_t deadline = nanoseconds_now() + 1'000'000'000;
  const auto is_over = [&] {
    const std::uint64_t latest = missing_waits().latest_unwaited_in(clock);
    return latest == 0 || missing_waits().latest() - latest >= kCommandsAhead;
  };
  for (int asleep = 0;
       asleep < kStepsAsleep && nanoseconds_now() < deadline && await(is_over, kStepNanoseconds) != kOk;) {
    const long submitter = immortal<Submitter>().thread;
    if (submitter == syscall(SYS_gettid)) return;
    // A thread that compiles or runs a kernel sleeps while the CPU runtime's threads do it.
    const bool is_in_driver = has_unlocked_work();
    const Unlocked unlocked;  // or it might be asleep on the lock
    asleep = !is_in_driver && is_asleep(submitter) ? asleep + 1 : 0;
  }
}

// The adapters poll events for their own bookkeeping, and dpctl queries each just after its launch. Whoever has seen an
// event complete drops the dependencies on it, and then a missing one would not show. So the work lasts a little, as on
// a GPU. The asker may be polling in a loop, and so gets its answer in the end.
bool is_refused(channel::Asker asker, Progress& progress) {
  constexpr unsigned kMostForAdapter = 49;
  constexpr unsigned kMostForQuery = 8;
  constexpr std::uint64_t kLongestForQuery = 50'000'000;
  if (asker == channel::Asker::adapter) return progress.refused_polls++ < kMostForAdapter;
  return asker == channel::Asker::sycl_query && nanoseconds_now() - progress.ended_at < kLongestForQuery &&
         progress.refused_polls++ < kMostForQuery;
}

}  // namespace

ze_result_t await_work(const std::function<bool()>& is_done, Progress& progress, std::uint64_t nanoseconds) {
  const ze_result_t result = await(is_done, nanoseconds);
  if (result != kOk || !settings().checks_waits || missing_waits().latest_unwaited_in(progress.clock) == 0) {
    return result;
  }
  const Clock clock = progress.clock;
  const channel::Asker asker = tracer().asker();
  if (nanoseconds == 0 && is_refused(asker, progress)) return ZE_RESULT_NOT_READY;
  progress.refused_polls = 0;
  if (asker == channel::Asker::runtime_thread) let_program_go_ahead(clock);
  observe(clock);
  return kOk;
}

void observe(const Clock& clock) {
  if (!settings().checks_waits) return;
  missing_waits().observe(clock);
  wake_waiters();
}

void note_submitter() {
  thread_local const long kThread = syscall(SYS_gettid);
  immortal<Submitter>().thread = kThread;
}

}  // namespace zesim
