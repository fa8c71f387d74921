// The program and the libraries that are loaded, as the dynamic linker lists them. Nothing here disturbs dlerror.
#pragma once

#include <link.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace zeleak::linker {

// Valid only during a visit, while the object cannot be unloaded.
struct LoadedObject {
  std::string_view name;  // as it was opened; empty for the program
  std::uintptr_t base = 0;
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;
  std::uintptr_t first_segment_end = 0;  // of its part in the file
  const ElfW(Dyn) * dynamic = nullptr;
  std::string_view build_id;

  [[nodiscard]] bool contains(std::uintptr_t address) const { return begin <= address && address < end; }
  [[nodiscard]] bool is_this_library() const;
};

// In load order. `visit` may throw.
void for_each_loaded_object(const std::function<void(const LoadedObject&)>& visit);

// The one that holds the address, if any. It passes over the others several times as fast.
void with_loaded_object_at(std::uintptr_t address, const std::function<void(const LoadedObject&)>& visit);

struct LoadCounts {
  std::uint64_t loads = 0;
  std::uint64_t unloads = 0;
  bool operator==(const LoadCounts&) const = default;
};
LoadCounts load_counts();

// The latest objects in load order, which include all that were loaded since `loads` was the count of loads.
void for_each_object_loaded_since(std::uint64_t loads, const std::function<void(const LoadedObject&)>& visit);

// Asking the linker takes its lock, so caches of addresses watch this word, which the dlclose hook keeps.
class UnloadWatch {
 public:
  static void closing() { word_.fetch_add(1); }
  static void closed() { word_.fetch_add(kClosed - 1); }

  // False means that no library has gone since the last call. Relaxed is enough: a thread that runs code at a reused
  // address got there through the linker's lock, which the closing thread took after `closing`.
  bool saw_unload() { return word_.load(std::memory_order_relaxed) != seen_word_ && ask_linker(); }
  // Also sees what the hook misses: the unloads by libraries opened with RTLD_DEEPBIND, and by libc itself.
  bool ask_linker();

 private:
  static constexpr std::uint64_t kClosed = std::uint64_t{1} << 24;  // below it: the closes that are under way
  static inline std::atomic<std::uint64_t> word_ = 0;

  std::uint64_t seen_word_ = UINT64_MAX;
  std::uint64_t seen_unloads_ = 0;
};

// glibc does not reset the lock behind dl_iterate_phdr in a forked child, so a fork while another thread is in there
// leaves a child that can never dlopen. Whatever may take that lock holds one of these, and fork waits for it.
class ListGuard {
 public:
  ListGuard();
  ListGuard(const ListGuard&) = delete;
  ListGuard& operator=(const ListGuard&) = delete;
  ~ListGuard();

  static void before_fork();
  static void after_fork_in_parent();
  static void after_fork_in_child();
};

}  // namespace zeleak::linker
