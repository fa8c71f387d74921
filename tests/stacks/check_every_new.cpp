// Preloaded into a real program, checks the stack at every operator new, and prints the totals at exit.
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "checker.hpp"

namespace {

std::atomic<std::size_t> checked = 0;
std::atomic<std::size_t> recognised = 0;
std::atomic<std::size_t> wrong = 0;

[[gnu::tls_model("initial-exec")]] thread_local bool checking = false;
[[gnu::tls_model("initial-exec")]] thread_local Checker* checker = nullptr;  // never freed: destructors allocate too

[[gnu::destructor]] void print_totals() {
  std::fprintf(stderr, "checked %zu recognised %zu wrong %zu\n", checked.load(), recognised.load(), wrong.load());
}

}  // namespace

void* operator new(std::size_t bytes) {  // NOLINT(misc-new-delete-overloads): the standard delete calls free
  if (!std::exchange(checking, true)) {
    if (checker == nullptr) checker = new Checker;
    checker->check();
    ++checked;
    recognised += std::exchange(checker->recognised, 0);
    wrong += std::exchange(checker->wrong, 0);
    checking = false;
  }
  return std::malloc(bytes);
}

extern "C" int dlclose(void* handle) noexcept {
  zeleak::linker::UnloadWatch::closing();
  const int result = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_NEXT, "dlclose"))(handle);
  zeleak::linker::UnloadWatch::closed();
  return result;
}
