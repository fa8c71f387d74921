#include "preload/routes.hpp"

#include <bitset>

#include "preload/definitions.hpp"
#include "preload/tracer.hpp"
#include "stack/loaded_objects.hpp"

// Each stub puts its route's number in r11, which carries no argument, and is 16 bytes long. An export is a name for
// the stub of its row. zeleak_route then either jumps to the real function, or lays the argument registers under the
// return address, so that the whole call is one array of words (api/row.hpp), and calls zeleak_dispatch.
// rax is free too: no Level Zero function is variadic. Seven pushes leave the stack aligned to 16.
#define ZELEAK_TEXT(token) #token
#define ZELEAK_NUMBER(macro) ZELEAK_TEXT(macro)
#define EXPORT(name, ...) ".globl " #name "; .type " #name ", @function; .size " #name ", 16\n" #name ": zeleak_stub\n"
#define EXTENSION(name, ...) "zeleak_stub\n"
asm(R"(
  .pushsection .text
  .set .Lroute, 0
  .macro zeleak_stub
    endbr64
    movl $.Lroute, %r11d
    jmp zeleak_route
    .p2align 4
    .set .Lroute, .Lroute + 1
  .endm
  .macro zeleak_push register
    pushq \register
    .cfi_adjust_cfa_offset 8
  .endm

  .p2align 4
  .type zeleak_route, @function
zeleak_route:
  .cfi_startproc
  leaq zeleak_bypasses(%rip), %rax
  movq (%rax,%r11,8), %rax
  testq %rax, %rax
  jz 1f
  jmp *%rax
1:
  zeleak_push %rbp
  zeleak_push %r9
  zeleak_push %r8
  zeleak_push %rcx
  zeleak_push %rdx
  zeleak_push %rsi
  zeleak_push %rdi
  movq %rsp, %rdi
  movl %r11d, %esi
  call zeleak_dispatch
  addq $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size zeleak_route, . - zeleak_route

  .p2align 4
  .globl zeleak_stubs
  .hidden zeleak_stubs
zeleak_stubs:
  .cfi_startproc
)"
#include "api/catalogue.def"
#include "derived.def"
    ".rept " ZELEAK_NUMBER(ZELEAK_ROUTE_COUNT) R"( - .Lroute
    zeleak_stub
  .endr
  .cfi_endproc
  .popsection
)");

namespace zeleak::preload {

constexpr std::size_t kStubBytes = 16;

extern "C" {
extern char zeleak_stubs[kRouteCount][kStubBytes];
// Null: go through zeleak_dispatch.
[[gnu::used]] constinit std::array<std::atomic<void*>, kRouteCount> zeleak_bypasses{};
}

constinit std::array<std::atomic<std::uint64_t>, kRouteCount> bindings{};

namespace {

// Whether anything was ever bound, and the loads and unloads as of the last revalidation.
std::atomic<bool> in_use = false;
std::atomic<std::uint64_t> validated_changes = 0;

std::uint64_t binding(FunctionId function, void* target) {
  return index_of(function) << kAddressBits | reinterpret_cast<std::uintptr_t>(target);
}

void unbind(Route route) {
  bindings[route] = 0;
  zeleak_bypasses[route] = nullptr;
}

}  // namespace

void* resolve_export(FunctionId function, std::uintptr_t caller) {
  in_use = true;
  const Definition definition = next_definition(function, caller);
  if (definition.for_every_caller) bindings[index_of(function)] = binding(function, definition.address);
  return definition.address;
}

bool is_stub(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(zeleak_stubs) <
         sizeof zeleak_stubs;
}

void* stub_for(FunctionId function, void* target) {
  if (is_stub(target)) return target;
  in_use = true;
  const std::uint64_t wanted = binding(function, target);
  // Open addressing. An unload leaves holes, so a pair may get a second stub, which does no harm.
  constexpr std::size_t kBound = kRouteCount - kFunctionCount;
  for (std::size_t i = 0; i < kBound; ++i) {
    const std::size_t route = kFunctionCount + (3 * index_of(function) + i) % kBound;
    std::uint64_t held = 0;
    if (bindings[route].compare_exchange_strong(held, wanted) || held == wanted) return zeleak_stubs[route];
  }
  note_gap("the program holds more Level Zero function pointers than can be wrapped");
  return target;
}

void bypass(Route route) {
  void* target = target_of(route);
  zeleak_bypasses[route] = target;
  if (target_of(route) != target) zeleak_bypasses[route] = nullptr;  // unbound meanwhile
}

void revalidate_routes() {
  if (!in_use) return;
  const stack::LoadCounts counts = stack::load_counts();
  const std::uint64_t changes = counts.loads + counts.unloads;
  if (validated_changes.exchange(changes) == changes) return;
  for (Route route = 0; route < kFunctionCount; ++route) unbind(route);

  // A stub whose target has gone is free again. What an extension lookup returns may lie in no library, so those stay.
  std::bitset<kRouteCount> gone;
  for (Route route = kFunctionCount; route < kRouteCount; ++route) {
    gone[route] = target_of(route) != nullptr && function_of(route).exported;
  }
  stack::for_each_loaded_object([&gone](const stack::LoadedObject& object) {
    for (Route route = kFunctionCount; route < kRouteCount; ++route) {
      if (gone[route] && object.contains(reinterpret_cast<std::uintptr_t>(target_of(route)))) gone.reset(route);
    }
  });
  for (Route route = kFunctionCount; route < kRouteCount; ++route) {
    if (gone[route]) unbind(route);
  }
}

}  // namespace zeleak::preload
