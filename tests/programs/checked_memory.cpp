// What the host and copies do with memory on a simulator that checks accesses, and a runner for kernels in OpenCL C.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <numeric>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

constexpr ze_host_mem_alloc_desc_t kPinned{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};

// A context with an immediate list, whose commands have ended when their call returns.
struct Direct : Gpu {
  Direct() {
    ze_command_queue_desc_t description = kQueue;
    description.mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    ok(zeCommandListCreateImmediate(context, device(), &description, &commands));
  }
  Direct(const Direct&) = delete;
  Direct& operator=(const Direct&) = delete;
  ~Direct() { zeCommandListDestroy(commands); }

  void copy(void* to, const void* from, std::size_t bytes) const {
    ok(zeCommandListAppendMemoryCopy(commands, to, from, bytes, nullptr, 0, nullptr));  // @direct_copy
  }
  [[nodiscard]] char* pinned(std::size_t bytes) const {
    void* made = nullptr;
    ok(zeMemAllocHost(context, &kPinned, bytes, 0, &made));
    return static_cast<char*>(made);
  }

  ze_command_list_handle_t commands = nullptr;
};

long resident_mib() {
  long size = 0;
  long pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * getpagesize() >> 20;
}

volatile char* guard_page = nullptr;
struct sigaction displaced_handler {};

// It mends faults in its own page, and passes all others on, as a JVM does.
void install_handler() {
  static std::array<char, 16384> alternate;
  const stack_t stack{alternate.data(), 0, alternate.size()};
  require(sigaltstack(&stack, nullptr) == 0);
  guard_page = static_cast<char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
    stack_t now{};
    require(sigaltstack(nullptr, &now) == 0 && now.ss_flags == SS_ONSTACK);
    if (info->si_addr == guard_page) return require(mprotect(info->si_addr, 4096, PROT_READ | PROT_WRITE) == 0);
    require(write(STDOUT_FILENO, "passed on\n", 10) > 0);
    if ((displaced_handler.sa_flags & SA_SIGINFO) != 0) return displaced_handler.sa_sigaction(signal, info, context);
    std::signal(signal, SIG_DFL);
  };
  require(sigaction(SIGSEGV, &action, &displaced_handler) == 0);
}

}  // namespace

// none|first|later says when the program installs a handler. With "crash", it ends with a true fault.
SCENARIO(touches_device_memory) {
  const std::string_view handler = argument(0);
  if (handler == "first") install_handler();
  const Direct gpu;
  auto* device = static_cast<volatile char*>(gpu.memory(100));
  if (handler == "later") install_handler();
  ok(zeMemFree(gpu.context, gpu.memory(1)));
  device[7] = 1;  // @touches_device
  if (guard_page != nullptr) *guard_page = 1;
  ok(zeMemFree(gpu.context, const_cast<char*>(device)));
  require(write(STDOUT_FILENO, "survived\n", 9) > 0);
  if (std::string_view(argument(1)) == "crash") *reinterpret_cast<volatile char*>(number(2) + 8) = 1;
}

// Prints the last eight bytes of fresh memory of each size and type, and then the resident MiB that it took.
SCENARIO(looks_at_fresh_memory) {
  const Direct gpu;
  const long before = resident_mib();
  std::vector<void*> all;
  for (const std::size_t bytes : {8UL, 5000UL, 3UL << 20, 4UL << 30}) {
    for (char* memory : {static_cast<char*>(gpu.memory(bytes)), gpu.pinned(bytes)}) {
      unsigned long last = 0;
      gpu.copy(&last, memory + bytes - sizeof last, sizeof last);
      std::printf("%lx\n", last);
      all.push_back(memory);
    }
  }
  std::printf("%ld\n", resident_mib() - before);
  for (void* memory : all) ok(zeMemFree(gpu.context, memory));
}

// COUNT allocations of each type, of which every other is freed. Prints the mappings of the process.
SCENARIO(riddles_memory_with_holes) {
  const Direct gpu;
  std::vector<void*> all;
  for (std::size_t i = 0; i < number(0); ++i) all.insert(all.end(), {gpu.memory(5000), gpu.pinned(5000)});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i % 4 < 2) ok(zeMemFree(gpu.context, all[i]));
  }
  std::ifstream maps("/proc/self/maps");
  std::printf("%td\n", std::count(std::istreambuf_iterator<char>(maps), {}, '\n'));
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i % 4 >= 2) ok(zeMemFree(gpu.context, all[i]));
  }
}

// right|wrong. The source is a page of the host's, and then one that has been unmapped.
SCENARIO(copies_from_nowhere) {
  const Direct gpu;
  void* device = gpu.memory(8192);
  auto* pages = static_cast<char*>(mmap(nullptr, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (std::string_view(argument(0)) == "wrong") munmap(pages + 4096, 4096);
  gpu.copy(device, pages, 8192);
  ok(zeMemFree(gpu.context, device));
}

// MODULE KERNEL... runs each kernel of a SPIR-V file on 16 work-items, and prints a sum of all that it may write.
// tests/process/kernel_generator.py describes the arguments.
SCENARIO(runs_kernels) {
  constexpr std::array<std::size_t, 3> kSizes{1003, 2048, 2048};
  const Direct gpu;
  std::ifstream file(argument(0));
  const std::string code(std::istreambuf_iterator<char>(file), {});
  const ze_module_desc_t description{ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr, ZE_MODULE_FORMAT_IL_SPIRV, code.size(),
                                     reinterpret_cast<const std::uint8_t*>(code.data())};
  ze_module_handle_t module = nullptr;
  ok(zeModuleCreate(gpu.context, gpu.device(), &description, &module, nullptr));

  std::array<void*, 5> arrays{gpu.memory(kSizes[0]), gpu.pinned(kSizes[1]), gpu.memory(kSizes[2]), gpu.memory(1024)};
  void* table = gpu.memory(sizeof arrays);
  gpu.copy(table, arrays.data(), sizeof arrays);
  ok(zeMemFree(gpu.context, arrays[3]));
  const struct {
    char tag;
    std::array<void*, 5> arrays;
  } nested{'n', arrays};
  const long one = 1;
  std::vector<unsigned char> bytes(kSizes.back());
  for (std::size_t word = 1; *argument(word) != '\0'; ++word) {
    std::iota(bytes.begin(), bytes.end(), 0);
    for (std::size_t i = 0; i < kSizes.size(); ++i) gpu.copy(arrays.at(i), bytes.data(), kSizes.at(i));
    auto* kernel = kernel_in(module, argument(word));
    for (std::uint32_t i = 0; i < 5; ++i) ok(zeKernelSetArgumentValue(kernel, i, sizeof(void*), &arrays.at(i)));
    ok(zeKernelSetArgumentValue(kernel, 5, sizeof table, &table));
    ok(zeKernelSetArgumentValue(kernel, 6, sizeof nested, &nested));
    ok(zeKernelSetArgumentValue(kernel, 7, 1000, nullptr));
    ok(zeKernelSetArgumentValue(kernel, 8, sizeof one, &one));
    ok(zeKernelSetGroupSize(kernel, 8, 1, 1));
    const ze_group_count_t groups{2, 1, 1};
    ok(zeCommandListAppendLaunchKernel(gpu.commands, kernel, &groups, nullptr, 0, nullptr));  // @runs_kernel
    ok(zeKernelDestroy(kernel));
    std::size_t sum = 0;
    for (std::size_t i = 0; i < kSizes.size(); ++i) {
      gpu.copy(bytes.data(), arrays.at(i), kSizes.at(i));
      for (std::size_t at = 0; at < kSizes.at(i); ++at) sum = 31 * sum + bytes[at];
    }
    std::printf("%s %zx\n", argument(word), sum);
  }
  for (void* memory : {arrays[0], arrays[1], arrays[2], table}) ok(zeMemFree(gpu.context, memory));
  ok(zeModuleDestroy(module));
}
