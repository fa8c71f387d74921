// The native stacks of one thread, as references into the ledger.
#pragma once

#include <cstddef>
#include <span>

#include "ledger/journal.hpp"
#include "stack/module_list.hpp"
#include "stack/source.hpp"
#include "stack/stack_cache.hpp"

namespace zeleak::stack {

class ThreadStacks final : public Source {
 public:
  // `modules` must number them in this journal. It cannot capture with a depth of 0.
  ThreadStacks(std::size_t depth, ModuleList& modules, ledger::Journal& journal);

  ledger::Ref capture(const std::uint64_t* words) noexcept override;

 private:
  ledger::Ref store(std::span<const std::uintptr_t> frames);

  ModuleList& modules_;
  ledger::Journal& journal_;
  StackCache cache_;
};

}  // namespace zeleak::stack
