// The stacks of one thread, as references into the ledger.
#pragma once

#include <cstddef>
#include <set>
#include <span>

#include "ledger/write/journal.hpp"
#include "stack/module_list.hpp"
#include "stack/python_stacks.hpp"
#include "stack/source.hpp"
#include "stack/stack_cache.hpp"

namespace zeleak::stack {

class ThreadStacks final : public Source {
 public:
  // `modules` must number them in this journal. It cannot capture with a depth of 0.
  ThreadStacks(std::size_t depth, bool with_python, ModuleList& modules, ledger::Journal& journal);

  void end_thread() { python_.end_thread(); }

  ledger::Ref capture(const std::uint64_t* words) noexcept override;
  ledger::Ref capture_interrupted(const void* context) override;
  bool is_runtime_alone(const std::uint64_t* words) override;

 private:
  ledger::Ref store(std::span<const std::uintptr_t> frames);
  ledger::Ref joined_with(ledger::Ref native);

  ModuleList& modules_;
  ledger::Journal& journal_;
  StackCache cache_;
  std::set<ledger::Ref> of_runtime_alone_;
  bool with_python_;
  PythonStacks python_;
  ledger::JoinedStack latest_parts_;
  ledger::Ref latest_ = 0;
};

}  // namespace zeleak::stack
