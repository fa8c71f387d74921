#include "simulator/checks/kernel_accesses.hpp"

#include <pthread.h>

#include <algorithm>
#include <span>

#include "simulator/checks/kernel_faults.hpp"
#include "simulator/checks/recorder.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/core/settings.hpp"
#include "simulator/memory/checked_memory.hpp"

namespace zesim {
namespace {

using channel::Problem;
using spirv::Bounds;
using spirv::Root;
using spirv::Use;
using Word = spirv::Host::Word;
using WorkItem = std::array<Word, 3>;

struct Running {
  const spirv::Sites& sites;
  const opencl::Launch& launch;
  std::uint64_t serial;
  bool is_on_stack;
  // The thread that launches may run work-groups too. Its stack is the host's from here up.
  std::uintptr_t host_frames = address_of(this);
  bool follows_written_bytes = settings().checks_uninitialized;
  KernelFaults faults;
  std::optional<Recorder> recorder;
  // Local memory lies on the stack of a work-group's thread. Once its address is about, no pointer into that stack may
  // pass unseen.
  std::mutex learning;
  std::atomic<bool> shares_local_memory = false;
};

struct Shared {
  std::mutex mutex;
  Running* running = nullptr;
  std::uint64_t launches = 0;
  // Where skipped accesses go.
  std::uintptr_t zeros = reserve_pages(spirv::kLargestAccess, PROT_READ);
  std::uintptr_t sink = reserve_pages(spirv::kLargestAccess, kReadWrite);
};

bool holds(const Bounds& bounds, std::uintptr_t address, std::size_t size) {
  return Extent{bounds.begin, bounds.size}.holds(address, size);
}

// What one of the CPU runtime's threads knows. A work-group runs on one thread, from its start to its end.
class Worker {
 public:
  static Worker& in(Running& running) {
    thread_local Worker worker;
    if (std::exchange(worker.serial_, running.serial) != running.serial) worker.begin_launch(running);
    return worker;
  }

  // An allocation that is freed under a kernel stays until that has ended, so these need not be asked for again.
  std::optional<Extent> extent_around(std::uintptr_t address) {
    if (holds(stack, address, 1)) return std::nullopt;
    for (const Extent& each : recent_) {
      if (each.size != 0 && each.surrounds(address)) return each;
    }
    const auto found = checked_memory().extents.around(address);
    if (found && found->kind == Extent::Kind::allocation) recent_[next_++ % recent_.size()] = *found;
    return found;
  }

  void add_local(const WorkItem& group, const Bounds& local) {
    if (std::exchange(group_, group) != group) local_count_ = 0;
    const bool is_known = std::ranges::count(locals_of(group), local.begin, &Bounds::begin) != 0;
    if (!is_known && local_count_ < locals_.size()) locals_[local_count_++] = local;
  }
  [[nodiscard]] std::span<const Bounds> locals_of(const WorkItem& group) const {
    return {locals_.data(), group == group_ ? local_count_ : 0};
  }

  Bounds stack;                      // the part that kernels use
  Recorder::Part* record = nullptr;  // while it records
  std::uintptr_t latest_variable = 0;
  std::array<std::uintptr_t, 256> own_pages{};  // that are taken for the kernel's, each plus one

 private:
  Worker() {
    pthread_attr_t attributes;
    void* lowest = nullptr;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    pthread_attr_getstack(&attributes, &lowest, &whole_stack_.size);
    pthread_attr_destroy(&attributes);
    whole_stack_.begin = address_of(lowest);
  }

  void begin_launch(Running& running) {
    record = running.recorder && running.recorder->has_budget() ? &running.recorder->new_part() : nullptr;
    stack = whole_stack_;
    if (holds(stack, running.host_frames, 1)) stack.size = running.host_frames - stack.begin;
    recent_ = {};
    local_count_ = 0;
    latest_variable = 0;
    own_pages = {};
  }

  std::uint64_t serial_ = 0;
  Bounds whole_stack_;
  std::array<Extent, 8> recent_;
  std::size_t next_ = 0;
  WorkItem group_{};
  std::array<Bounds, 64> locals_;
  std::size_t local_count_ = 0;
};

WorkItem group_of(const opencl::Launch& launch, WorkItem item) {
  for (std::size_t i = 0; i < item.size(); ++i) item[i] = (item[i] - launch.offset[i]) / launch.group[i];
  return item;
}

std::size_t size_of_local(const Root& root) {
  return root.kind == Root::Kind::local_argument ? checked_memory().extents.host().local_bytes[root.value] : root.value;
}

// One access. Each function that judges it returns its shift.
struct Judge {
  Running& running;
  Worker& worker;
  const spirv::Site& site;
  Word path;
  Word root;
  Word address;
  Word size;
  WorkItem item;

  void report(Problem problem, std::uintptr_t begin = 0, std::size_t allocated = 0) const {
    const opencl::Launch& launch = running.launch;
    Word number = 0;
    for (std::size_t i = item.size(); i-- > 0;) {
      number = number * launch.group[i] * launch.groups[i] + (item[i] - launch.offset[i]);
    }
    const bool is_write = site.use != Use::read && problem != Problem::uninitialized;
    running.faults.add(site, path, number,
                       {problem, channel::By::kernel, is_write, address, size, begin, allocated, item});
  }

  [[nodiscard]] Word skip(Problem problem, std::uintptr_t begin = 0, std::size_t allocated = 0) const {
    report(problem, begin, allocated);
    if (site.has_count) return spirv::kSkip;
    const Shared& shared = immortal<Shared>();
    if (site.use == Use::read) return shared.zeros - address;
    // A loop around a compare-and-swap starts from what it has read, and must end.
    if (site.use == Use::update) std::atomic_ref(*reinterpret_cast<Word*>(shared.sink)).store(0);
    return shared.sink - address;
  }

  // A read of some bytes that were written is the copy of a struct with padding, or a wide load at an array's tail.
  [[nodiscard]] Word allow(const Extent& extent) const {
    if (worker.record != nullptr) {
      worker.record->add(site, path, {address, address + size}, extent);
    } else {
      checked_memory().extents.learn(root, {extent.begin, extent.size, extent.shift});
    }
    if (extent.written == nullptr) return extent.shift;
    const std::size_t from = address - extent.begin;
    const bool is_bad = site.use != Use::write && extent.written->find(from, from + size, true) == from + size;
    if (is_bad) report(Problem::uninitialized, extent.begin, extent.size);
    if (site.use != Use::read) extent.written->assign(from, from + size, true);
    return extent.shift;
  }

  // A kernel may be given `array - offset` with any offset, and that may fall into another allocation by chance. Only
  // a root at the start or at the end of an allocation surely belongs to it.
  [[nodiscard]] bool is_anchored_in(const Extent& extent) const {
    return extent.kind == Extent::Kind::allocation &&
           (root - extent.begin < std::min(extent.size, kHostPageBytes) || root == extent.end());
  }

  [[nodiscard]] Word in_simulated_memory(const std::optional<Extent>& home, const std::optional<Extent>& hit) const {
    const bool is_elsewhere = home && is_anchored_in(*home) && !home->surrounds(address);
    if (hit && !hit->is_freed && hit->holds(address, size) && !is_elsewhere) return allow(*hit);
    const Extent& blamed = home && (!hit || home->holds(root, 0)) ? *home : *hit;
    if (blamed.is_freed) return skip(Problem::freed, blamed.begin, blamed.size);
    // The first part of a wide access may be what the result depends on, and the rest falls into the margin.
    const bool straddles = blamed.kind == Extent::Kind::allocation && size <= kMarginBytes && address < blamed.end() &&
                           address + size > blamed.begin;
    if (!straddles) return skip(Problem::out_of_bounds, blamed.begin, blamed.size);
    report(Problem::out_of_bounds, blamed.begin, blamed.size);
    if (blamed.written != nullptr && site.use != Use::read) {
      blamed.written->assign(std::max(address, blamed.begin) - blamed.begin,
                             std::min(address + size, blamed.end()) - blamed.begin, true);
    }
    return blamed.shift;
  }

  // The local memory that the access misses, if it is meant for any.
  [[nodiscard]] const Bounds* missed_local(std::span<const Bounds> locals) const {
    const auto around = [&](Word start, Word bytes) {
      const auto found = std::ranges::find_if(locals, [&](const Bounds& each) { return holds(each, start, bytes); });
      return found == locals.end() ? nullptr : &*found;
    };
    const Bounds* home = around(root, 1);
    const Bounds* hit = around(address, size);
    if (hit != nullptr) return home != nullptr && home != hit && root == home->begin ? home : nullptr;
    if (home != nullptr || site.root.kind != Root::Kind::local_pointer || locals.empty()) return home;
    return &*std::ranges::min_element(locals, {}, [&](const Bounds& each) { return address - each.begin; });
  }

  [[nodiscard]] Word pass(const Bounds& bounds) const {
    if (running.shares_local_memory || running.follows_written_bytes || worker.record != nullptr) return 0;
    const std::lock_guard lock(running.learning);
    if (!running.shares_local_memory) checked_memory().extents.learn(root, bounds);
    return 0;
  }

  [[nodiscard]] bool root_is_an_argument() const {
    return std::ranges::any_of(running.launch.arguments, [&](const opencl::Argument& argument) {
      return argument.bytes.find({reinterpret_cast<const char*>(&root), sizeof root}) != std::string::npos;
    });
  }

  [[nodiscard]] Word in_other_memory() const {
    if (running.shares_local_memory) {
      const auto locals = worker.locals_of(group_of(running.launch, item));
      if (const Bounds* local = missed_local(locals)) {
        return skip(Problem::out_of_local_bounds, local->begin, local->size);
      }
      if (std::ranges::any_of(locals, [&](const Bounds& each) { return holds(each, address, size); })) return 0;
    }
    if (holds(worker.stack, address, size)) return pass(worker.stack);

    // Ordinary memory is no proof of a fault if the kernel may have memory of its own that is not known here.
    const bool may_be_its_own =
        running.sites.hides_variables || (site.root.kind != Root::Kind::global_pointer && !running.is_on_stack);
    const Bounds page{round_down(address, kHostPageBytes), kHostPageBytes};
    std::uintptr_t& known_page = worker.own_pages[address / kHostPageBytes % worker.own_pages.size()];
    if (may_be_its_own && known_page == page.begin + 1) return 0;
    if (const auto foreign = checked_memory().extents.foreign_around(address)) return pass(*foreign);
    const Problem problem = root == 0 ? Problem::null_pointer : problem_with_stray(address, size);
    if (problem != Problem::host_memory || !may_be_its_own || root_is_an_argument()) return skip(problem);
    known_page = page.begin + 1;
    return pass(page);
  }

  // How much a function of the CPU runtime's touches is not known.
  [[nodiscard]] Word for_unknown_use() const {
    const auto hit = worker.extent_around(address);
    if (!hit) return 0;
    if (hit->is_freed) return skip(Problem::freed, hit->begin, hit->size);
    if (hit->written != nullptr) hit->written->assign(0, hit->size, true);
    return hit->shift;
  }

  [[nodiscard]] Word verdict() const {
    if (site.use == Use::unknown) return for_unknown_use();
    if (size == 0) return 0;
    if (!site.root.is_dynamic()) return skip(Problem::out_of_local_bounds, root, size_of_local(site.root));
    const auto home = worker.extent_around(root);
    const auto hit = home && home->surrounds(address) ? home : worker.extent_around(address);
    return home || hit ? in_simulated_memory(home, hit) : in_other_memory();
  }
};

bool names_memory_for_host(const opencl::Launch& launch) {
  for (const opencl::Argument& argument : launch.arguments) {
    for (std::size_t at = 0; at + sizeof(Word) <= argument.bytes.size(); at += sizeof(Word)) {
      Word word = 0;
      argument.bytes.copy(reinterpret_cast<char*>(&word), sizeof word, at);
      if (checked_memory().is_for_host(word)) return true;
    }
  }
  return false;
}

void let_kernels_check_for_themselves() {
  if (!settings().checks_uninitialized) {
    std::atomic_ref(checked_memory().extents.host().granule_mask) = spirv::kGranules - 1;
  }
}

Word check(Word site, Word path, Word root, Word address, Word size, Word x, Word y, Word z) {
  Running& running = *immortal<Shared>().running;
  Worker& worker = Worker::in(running);
  if (worker.record != nullptr && !worker.record->spend()) {
    worker.record = nullptr;
    let_kernels_check_for_themselves();
  }
  if (worker.record != nullptr && !running.follows_written_bytes) {
    if (const auto shift = worker.record->extend(running.sites.sites[site], path, {address, address + size})) {
      return *shift;
    }
  }
  return Judge{running, worker, running.sites.sites[site], path, root, address, size, {x, y, z}}.verdict();
}

Word announce(Word site, Word address, Word x, Word y, Word z) {
  Running& running = *immortal<Shared>().running;
  Worker& worker = Worker::in(running);
  const Root& root = running.sites.sites[site].root;
  if (root.kind == Root::Kind::variable) {
    if (std::exchange(worker.latest_variable, address) != address) {
      checked_memory().extents.add_foreign(address, root.value);
    }
    return 0;
  }
  if (!running.shares_local_memory) {
    const std::lock_guard lock(running.learning);
    checked_memory().extents.unlearn();
    running.shares_local_memory = true;
  }
  worker.add_local(group_of(running.launch, {x, y, z}), {address, size_of_local(root)});
  return 0;
}

}  // namespace

std::mutex& checked_kernel_mutex() { return immortal<Shared>().mutex; }

void run_checked(const opencl::Kernel& code, const std::string& name, const spirv::Sites& sites,
                 const opencl::Launch& launch, const channel::Origin& origin) {
  auto& shared = immortal<Shared>();
  const std::lock_guard lock(shared.mutex);
  Running running{sites, launch, ++shared.launches, opencl::surely_runs_on_stack(code, launch)};
  shared.running = &running;
  spirv::Host& host = checked_memory().extents.host();
  host.check = check;
  host.announce = announce;
  host.zero = [] { return Word{0}; };
  host.granule_mask = 0;
  Effects* effects = Effects::current;
  if (effects != nullptr) {
    std::tie(effects->by, effects->kernel, effects->sites) = std::tuple(channel::By::kernel, name, &sites);
    running.recorder.emplace(*effects);
  }
  if (effects == nullptr || !running.recorder->has_budget()) let_kernels_check_for_themselves();
  for (std::size_t i = 0; i < std::min(launch.arguments.size(), std::size(host.local_bytes)); ++i) {
    host.local_bytes[i] = launch.arguments[i].local_bytes;
  }
  opencl::run(code, launch);
  shared.running = nullptr;
  checked_memory().extents.unlearn();
  if (effects != nullptr && !running.recorder->finish()) {
    tracer().count_partial_launch();
    effects->may_set_unseen_flag = sites.may_write_for_host && names_memory_for_host(launch);
  }
  running.faults.report(sites, name, origin);
}

}  // namespace zesim
