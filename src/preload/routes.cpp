#include "preload/routes.hpp"

#include <algorithm>
#include <vector>

#include "preload/definitions.hpp"
#include "preload/elf_symbols.hpp"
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
#include "api/derived.def"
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

// Whether anything was ever bound, and the linker's counts as of the last revalidation that has finished.
std::atomic<bool> in_use = false;
std::atomic<std::uint64_t> validated_loads = 0;
std::atomic<std::uint64_t> validated_unloads = 0;

std::uint64_t binding(FunctionId function, void* target) {
  return index_of(function) << kAddressBits | reinterpret_cast<std::uintptr_t>(target);
}

void unbind(Route route) {
  bindings[route] = 0;
  zeleak_bypasses[route] = nullptr;
}

// A new library may define the function too, or lie where the one that defined it was.
void unbind_exports_defined_since(std::uint64_t loads) {
  stack::for_each_object_loaded_since(loads, [](const stack::LoadedObject& object) {
    const ElfSymbols symbols(object.base, object.dynamic);
    for (Route route = 0; route < kFunctionCount; ++route) {
      const auto target = reinterpret_cast<std::uintptr_t>(target_of(route));
      if (target != 0 && (object.contains(target) || symbols.find(kCatalogue[route].name) != nullptr)) unbind(route);
    }
  });
}

// A stub whose target has gone is free again. What an extension lookup returns may lie in no library, so those stay.
void unbind_unloaded() {
  std::vector<stack::LoadedObject> present;
  for (Route route = 0; route < kRouteCount; ++route) {
    const auto target = reinterpret_cast<std::uintptr_t>(target_of(route));
    const auto holds_target = [&](const stack::LoadedObject& object) { return object.contains(target); };
    if (target == 0 || !function_of(route).exported || std::ranges::any_of(present, holds_target)) continue;
    const std::size_t known = present.size();
    stack::with_loaded_object_at(target, [&](const stack::LoadedObject& object) { present.push_back(object); });
    if (present.size() == known) unbind(route);
  }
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
  const stack::LoadCounts before{validated_loads, validated_unloads};
  if (counts == before) return;
  unbind_exports_defined_since(before.loads);
  if (counts.unloads != before.unloads) unbind_unloaded();
  validated_loads = counts.loads;
  validated_unloads = counts.unloads;
}

}  // namespace zeleak::preload
