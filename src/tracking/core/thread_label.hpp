// The label of one thread's calls. It is a detail of an object or a failure, and no part of its site, so that a program
// may have any number of labels.
#pragma once

#include <string>
#include <unordered_map>

#include "stack/label.hpp"
#include "tracking/core/ledger_writer.hpp"

namespace zeleak::tracking {

class ThreadLabel {
 public:
  explicit ThreadLabel(LedgerWriter& writer) : writer_(writer) {}

  // The name of an object that a call from this stack makes; 0 with no label.
  [[gnu::always_inline]] ledger::Ref for_object(ledger::Ref stack) noexcept {
    return stack::Label::version() == 0 ? 0 : name_and_sample(stack);
  }
  // Empty with no label.
  std::string_view text();

  // Before it is destroyed, if the other threads go on.
  void end_thread() noexcept { name_ = writer_.names.exchange_label(name_, ""); }

 private:
  ledger::Ref name_and_sample(ledger::Ref stack) noexcept;

  static constexpr std::uint64_t kSampleIsFull = UINT64_MAX;

  LedgerWriter& writer_;
  std::uint64_t version_ = 0;
  std::string text_;
  ledger::Ref name_ = 0;
  std::unordered_map<ledger::Ref, std::uint64_t> sampled_;  // the version that each stack's sample has seen
};

}  // namespace zeleak::tracking
