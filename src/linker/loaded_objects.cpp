#include "linker/loaded_objects.hpp"

#include <algorithm>
#include <exception>
#include <span>
#include <utility>

#include "os/locks.hpp"

namespace zeleak::linker {
namespace {

// Sequentially consistent, as each side sets its own count and then reads the other's.
std::atomic<int> visitors = 0;
std::atomic<int> forks = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local int own_visits = 0;

// Either side gives up after about a second: the other may be waiting for a lock that this side holds.
void wait_for_zero(const std::atomic<int>& count) {
  constexpr int kPatience = 10'000;
  os::Backoff backoff;
  for (int tries = 0; tries < kPatience && count != 0; ++tries) backoff.wait();
}

std::string_view build_id_in(const char* note, std::size_t size, std::size_t alignment) {
  const auto padded = [&](std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  for (const char* end = note + size; note + sizeof(ElfW(Nhdr)) <= end;) {
    const auto* header = reinterpret_cast<const ElfW(Nhdr)*>(note);
    const char* content = note + padded(sizeof *header + header->n_namesz);
    if (header->n_type == NT_GNU_BUILD_ID && header->n_namesz == sizeof "GNU") return {content, header->n_descsz};
    note = content + padded(header->n_descsz);
  }
  return {};
}

LoadedObject describe(const dl_phdr_info& info) {
  LoadedObject object{.name = info.dlpi_name, .base = info.dlpi_addr};
  for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const std::uintptr_t address = object.base + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) {
      if (address < object.begin) object.first_segment_end = address + segment.p_filesz;
      object.begin = std::min(object.begin, address);
      object.end = std::max(object.end, address + segment.p_memsz);
    } else if (segment.p_type == PT_DYNAMIC) {
      object.dynamic = reinterpret_cast<const ElfW(Dyn)*>(address);
    } else if (segment.p_type == PT_NOTE && object.build_id.empty()) {
      object.build_id = build_id_in(reinterpret_cast<const char*>(address), segment.p_memsz,
                                    std::max<std::size_t>(segment.p_align, 4));
    }
  }
  return object;
}

// `step` says whether to go on.
template <class Step>
void iterate(Step step) {
  struct Walk {
    Step& step;
    std::exception_ptr failure;
  } walk{step, {}};
  const ListGuard guard;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* data) {
        // An exception must not pass through libc, whose clean-up would call the program's unwinder on our frames.
        auto& state = *static_cast<Walk*>(data);
        try {
          return state.step(*info) ? 0 : 1;
        } catch (const std::exception&) {
          state.failure = std::current_exception();
          return 1;
        }
      },
      &walk);
  if (walk.failure) std::rethrow_exception(walk.failure);
}

}  // namespace

bool LoadedObject::is_this_library() const { return contains(reinterpret_cast<std::uintptr_t>(&visitors)); }

void for_each_loaded_object(const std::function<void(const LoadedObject&)>& visit) {
  iterate([&](const dl_phdr_info& info) {
    visit(describe(info));
    return true;
  });
}

void with_loaded_object_at(std::uintptr_t address, const std::function<void(const LoadedObject&)>& visit) {
  // Reading an object's headers misses the cache, so the likeliest is tried first: the one based nearest below.
  std::uintptr_t nearest = 0;
  iterate([&](const dl_phdr_info& info) {
    if (info.dlpi_addr <= address) nearest = std::max(nearest, info.dlpi_addr);
    return true;
  });
  bool found = false;
  for (const bool only_nearest : {true, false}) {
    iterate([&](const dl_phdr_info& info) {
      if (found || (only_nearest && info.dlpi_addr != nearest)) return !found;
      const LoadedObject object = describe(info);
      found = object.contains(address);
      if (found) visit(object);
      return !found;
    });
  }
}

void for_each_object_loaded_since(std::uint64_t loads, const std::function<void(const LoadedObject&)>& visit) {
  // The outer walk only holds the linker's lock, which is recursive, so that the list stays as it was counted.
  iterate([&](const dl_phdr_info& first) {
    std::uint64_t left = 0;
    iterate([&](const dl_phdr_info& /*info*/) { return ++left != 0; });
    iterate([&](const dl_phdr_info& info) {
      if (left-- <= first.dlpi_adds - loads) visit(describe(info));
      return true;
    });
    return false;
  });
}

LoadCounts load_counts() {
  LoadCounts counts;
  iterate([&](const dl_phdr_info& info) {
    counts = {info.dlpi_adds, info.dlpi_subs};
    return false;
  });
  return counts;
}

bool UnloadWatch::ask_linker() {
  const std::uint64_t word = word_.load();
  // While a close is under way, every call must ask again.
  seen_word_ = word % kClosed == 0 ? word : UINT64_MAX;
  const std::uint64_t unloads = load_counts().unloads;
  return std::exchange(seen_unloads_, unloads) != unloads;
}

[[gnu::cold]] ListGuard::ListGuard() {
  os::HeldLocks::expect_none();
  if (own_visits++ != 0) return;
  constexpr int kAttempts = 8;
  for (int attempt = 1; ++visitors, forks != 0 && attempt < kAttempts; ++attempt) {
    --visitors;
    wait_for_zero(forks);
  }
}

[[gnu::cold]] ListGuard::~ListGuard() {
  if (--own_visits == 0) --visitors;
}

// The forking thread counts as being on a visit, so that the program's own fork handlers may call Level Zero.
void ListGuard::before_fork() {
  ++forks;
  if (own_visits++ == 0) wait_for_zero(visitors);
}

void ListGuard::after_fork_in_parent() {
  --own_visits;
  --forks;
}

void ListGuard::after_fork_in_child() {
  visitors = --own_visits == 0 ? 0 : 1;
  forks = 0;
}

}  // namespace zeleak::linker
