#include "simulator/checks/tracer.hpp"

#include <dlfcn.h>

#include <cinttypes>
#include <cstdio>

#include "simulator/memory/pages.hpp"

namespace zesim {
namespace {

void* print_fault(const channel::Fault& fault) noexcept {
  if (fault.is_provisional) return nullptr;
  const channel::Access& access = fault.access;
  std::fprintf(stderr, "zesim: a bad %s at %#" PRIx64 "%s%s; `zeleak run` says more\n",
               access.is_write ? "write" : "read", access.address,
               access.by == channel::By::kernel ? " in the kernel " : "", fault.kernel);
  return nullptr;
}

constexpr channel::Tracer kNoTracer{[]() noexcept { return channel::Origin{}; },
                                    []() noexcept { return channel::Asker::program; },
                                    print_fault,
                                    [](void* /*report*/) noexcept {},
                                    []() noexcept {},
                                    [](const char* /*kernel*/) noexcept {},
                                    [](bool /*is_checked*/) noexcept {},
                                    []() noexcept {},
                                    []() noexcept { return false; }};

}  // namespace

const channel::Tracer& tracer() {
  static const channel::Tracer* const kTracer = [] {
    auto* connect = reinterpret_cast<channel::Connect*>(dlsym(RTLD_DEFAULT, channel::kConnect));
    return connect != nullptr ? connect() : &kNoTracer;
  }();
  return *kTracer;
}

channel::Problem problem_with_stray(std::uintptr_t address, std::size_t size) {
  constexpr std::uintptr_t kNearNull = std::uintptr_t{1} << 20;
  if (address + kNearNull < 2 * kNearNull) return channel::Problem::null_pointer;
  return is_mapped(address, size) ? channel::Problem::host_memory : channel::Problem::unmapped;
}

}  // namespace zesim
