#include "stack/thread_stacks.hpp"

#include <vector>

#include "arch/x86_64/calling_convention.hpp"

namespace zeleak::stack {

ThreadStacks::ThreadStacks(std::size_t depth, ModuleList& modules, ledger::Journal& journal)
    : modules_(modules), journal_(journal), cache_(depth, [this](auto frames) { return store(frames); }) {}

ledger::Ref ThreadStacks::capture(const std::uint64_t* words) noexcept try {
  return cache_.capture({words + arch::kReturnAddressWord});
} catch (const std::exception& error) {
  journal_.note_gap(error);
  return 0;
}

ledger::Ref ThreadStacks::store(std::span<const std::uintptr_t> frames) {
  std::vector<ledger::PackedFrame> packed;
  packed.reserve(frames.size());
  for (const ModuleOffset& place : modules_.locate(frames)) {
    packed.push_back(std::uint64_t{place.module} << ledger::kFrameOffsetBits |
                     (place.offset & ledger::kFrameOffsetMask));
  }
  return journal_.stack(packed);
}

}  // namespace zeleak::stack
