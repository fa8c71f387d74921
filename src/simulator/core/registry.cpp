#include "simulator/core/registry.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

namespace zesim {
namespace {

// The file that ZESIM_COUNTS names is an array of these, mapped, so that it is right even after SIGKILL.
struct Count {
  std::array<char, 24> kind;
  std::int64_t live;
};
using Counts = std::array<Count, 128>;

struct Plan {
  std::string function;
  std::uint64_t calls_left = 0;
  std::string outcome;
};

Plan read_plan() {
  const char* text = std::getenv("ZESIM_FAIL");
  if (text == nullptr || *text == '\0') return {};
  const std::string_view plan = text;
  const auto colon = plan.find(':');
  char* rest = nullptr;
  const std::uint64_t number = colon == std::string_view::npos ? 0 : std::strtoull(text + colon + 1, &rest, 10);
  if (number == 0 || (*rest != '\0' && *rest != ':')) {
    std::fprintf(stderr, "zesim: ignoring ZESIM_FAIL=%s: it accepts FUNCTION:N, FUNCTION:N:CODE and FUNCTION:N:crash\n",
                 text);
    return {};
  }
  return {std::string(plan.substr(0, colon)), number, *rest == ':' ? rest + 1 : ""};
}

struct Registry {
  Registry() {
    pthread_atfork([] { immortal<Registry>().mutex.lock(); }, [] { immortal<Registry>().mutex.unlock(); },
                   [] {
                     auto& registry = immortal<Registry>();
                     ++registry.generation;
                     registry.counts = nullptr;
                     registry.waiters = 0;  // they are the parent's
                     std::construct_at(&registry.progress);
                     registry.mutex.unlock();
                   });
  }

  std::mutex mutex;
  std::string_view function;  // that the holder of the lock is in
  std::condition_variable progress;
  unsigned waiters = 0;
  unsigned unlocked = 0;
  unsigned generation = 0;
  Counts* counts = nullptr;
  Counts unpublished{};
  Plan plan = read_plan();
  std::deque<Object> objects;
  std::unordered_set<const void*> handles;  // live or free
  std::array<const void*, 256> recent{};    // some of those, by address: a program uses few at a time
  std::vector<Object*> released;
};

Counts* open_counts(Registry& registry) {
  registry.unpublished = {};
  const char* prefix = std::getenv("ZESIM_COUNTS");
  if (prefix == nullptr) return &registry.unpublished;
  const std::string path = prefix + ("." + std::to_string(getpid()));
  const int fd = open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  void* mapped = fd >= 0 && ftruncate(fd, sizeof(Counts)) == 0
                     ? mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
  if (mapped == MAP_FAILED) std::perror(("zesim: " + path).c_str());
  if (fd >= 0) close(fd);
  return mapped == MAP_FAILED ? &registry.unpublished : static_cast<Counts*>(mapped);
}

std::int64_t& live_count(std::string_view kind) {
  auto& registry = immortal<Registry>();
  if (registry.counts == nullptr) registry.counts = open_counts(registry);
  Count* count = registry.counts->data();
  while (count->kind.front() != '\0' && kind != count->kind.data()) ++count;
  if (count->kind.front() == '\0') kind.copy(count->kind.data(), count->kind.size() - 1);
  return count->live;
}

std::string_view without_ipc(std::string_view kind) { return kind.starts_with("ipc_") ? kind.substr(4) : kind; }

void* add(std::string_view kind, Tally tally, std::shared_ptr<void> state) {
  auto& registry = immortal<Registry>();
  if (registry.released.empty()) {
    registry.handles.insert(registry.released.emplace_back(&registry.objects.emplace_back()));
  }
  Object& object = *registry.released.back();
  registry.released.pop_back();
  object.set_live(true);
  object.kind = without_ipc(kind);
  object.tally = tally;
  object.state = std::move(state);
  return &object;
}

}  // namespace

Entered::Entered(std::string_view function) {
  auto& registry = immortal<Registry>();
  registry.mutex.lock();
  registry.function = function;
}

Entered::~Entered() { immortal<Registry>().mutex.unlock(); }

Unlocked::Unlocked() : function_(immortal<Registry>().function) {
  ++immortal<Registry>().unlocked;
  immortal<Registry>().mutex.unlock();
}

bool has_unlocked_work() { return immortal<Registry>().unlocked != 0; }

Unlocked::~Unlocked() {
  immortal<Registry>().mutex.lock();
  --immortal<Registry>().unlocked;
  immortal<Registry>().function = function_;
}

ze_result_t await(const std::function<bool()>& condition, std::uint64_t nanoseconds) {
  constexpr std::uint64_t kForEver = std::uint64_t{1} << 60;  // more would overflow the clock
  if (condition()) return kOk;
  if (nanoseconds == 0) return ZE_RESULT_NOT_READY;
  auto& registry = immortal<Registry>();
  ++registry.waiters;
  std::unique_lock lock(registry.mutex, std::adopt_lock);
  const bool holds =
      registry.progress.wait_for(lock, std::chrono::nanoseconds(std::min(nanoseconds, kForEver)), condition);
  lock.release();
  --registry.waiters;
  return holds ? kOk : ZE_RESULT_NOT_READY;
}

void wake_waiters() {
  auto& registry = immortal<Registry>();
  if (registry.waiters != 0) registry.progress.notify_all();
}

Tally count_up(std::string_view kind) { return {&++live_count(kind), immortal<Registry>().generation}; }

void count_down(const Tally& tally) {
  if (tally.generation == immortal<Registry>().generation) --*tally.live;
}

void* add_object(std::string_view kind, std::shared_ptr<void> state) {
  return add(kind, count_up(kind), std::move(state));
}

void* add_permanent(std::string_view kind, std::shared_ptr<void> state) { return add(kind, {}, std::move(state)); }

bool is_live(const void* handle, std::string_view kind) {
  auto& registry = immortal<Registry>();
  const void*& recent = registry.recent[reinterpret_cast<std::uintptr_t>(handle) / 64 % registry.recent.size()];
  if (handle == nullptr || (recent != handle && !registry.handles.contains(handle))) return false;
  recent = handle;
  const std::string_view own = static_cast<const Object*>(handle)->kind;
  return own.size() == kind.size() && (own.data() == kind.data() || own == kind);
}

std::optional<ze_result_t> planned_failure(ze_result_t usual) {
  auto& registry = immortal<Registry>();
  Plan& plan = registry.plan;
  if (plan.calls_left == 0 || registry.function != plan.function || --plan.calls_left != 0) return std::nullopt;
  if (plan.outcome == "crash") std::raise(SIGSEGV);
  return plan.outcome.empty() ? usual : static_cast<ze_result_t>(std::strtoul(plan.outcome.c_str(), nullptr, 0));
}

ze_result_t create(std::string_view kind, void* out, std::shared_ptr<void> state) {
  if (out == nullptr) return kBadPointer;
  if (const auto error = planned_failure(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)) return *error;
  *static_cast<void**>(out) = add_object(kind, std::move(state));
  return kOk;
}

ze_result_t destroy(std::string_view kind, void* handle) {
  if (const auto error = planned_failure(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE)) return *error;
  if (!is_live(handle, kind)) return kBadHandle;
  auto* object = static_cast<Object*>(handle);
  if (object->tally.live == nullptr) return kBadArgument;
  count_down(object->tally);
  object->set_live(false);
  object->kind = {};
  object->state = nullptr;
  immortal<Registry>().released.push_back(object);
  return kOk;
}

}  // namespace zesim
