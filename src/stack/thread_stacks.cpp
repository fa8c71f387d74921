#include "stack/thread_stacks.hpp"

#include <algorithm>
#include <vector>

#include "arch/x86_64/calling_convention.hpp"

namespace zeleak::stack {

ThreadStacks::ThreadStacks(std::size_t depth, bool with_python, ModuleList& modules, ledger::Journal& journal)
    : modules_(modules),
      journal_(journal),
      cache_(depth, [this](auto frames) { return store(frames); }),
      with_python_(with_python),
      python_(depth, journal) {}

ledger::Ref ThreadStacks::capture(const std::uint64_t* words) noexcept try {
  const ledger::Ref native = cache_.capture({words + arch::kReturnAddressWord});
  return python_.has_interpreter() ? joined_with(native) : native;
} catch (const std::exception& error) {
  journal_.note_gap(error);
  return 0;
}

// The kernel puts the context just above the handler's return address, which leads to the C library's trampoline.
ledger::Ref ThreadStacks::capture_interrupted(const void* context) {
  const auto frames = walk_by_libgcc({static_cast<const std::uintptr_t*>(context) - 1}, cache_.depth() + 1);
  const ledger::Ref native = frames.empty() ? 0 : store(std::span(frames).subspan(1));
  return python_.has_interpreter() ? joined_with(native) : native;
}

bool ThreadStacks::is_runtime_alone(const std::uint64_t* words) {
  return of_runtime_alone_.contains(cache_.capture({words + arch::kReturnAddressWord}));
}

[[gnu::noinline]] ledger::Ref ThreadStacks::joined_with(ledger::Ref native) {
  const ledger::JoinedStack parts{.native = native, .python = python_.capture()};
  if (parts.python == 0) return native;
  if (parts != latest_parts_) latest_ = journal_.text({reinterpret_cast<const char*>(&parts), sizeof parts});
  latest_parts_ = parts;
  return latest_;
}

ledger::Ref ThreadStacks::store(std::span<const std::uintptr_t> frames) {
  if (with_python_) python_.look_for_interpreter();
  std::vector<ledger::PackedFrame> packed;
  packed.reserve(frames.size());
  const std::vector<ModuleOffset> places = modules_.locate(frames);
  for (const ModuleOffset& place : places) {
    packed.push_back(std::uint64_t{place.module} << ledger::kFrameOffsetBits |
                     (place.offset & ledger::kFrameOffsetMask));
  }
  const ledger::Ref stack = journal_.stack(packed);
  if (std::ranges::all_of(places, works_for_sycl, &ModuleOffset::library)) of_runtime_alone_.insert(stack);
  return stack;
}

}  // namespace zeleak::stack
