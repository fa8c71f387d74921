#include "tracking/core/thread_label.hpp"

namespace zeleak::tracking {

std::string_view ThreadLabel::text() {
  const std::uint64_t version = stack::Label::version();
  auto label = version != version_ ? stack::Label::current() : std::nullopt;
  if (!label) return text_;
  if (*label != text_) name_ = writer_.names.exchange_label(name_, *label);
  text_ = std::move(*label);
  version_ = version;
  return text_;
}

ledger::Ref ThreadLabel::name_and_sample(ledger::Ref stack) noexcept try {
  if (text().empty()) return 0;
  std::uint64_t& seen = sampled_[stack];
  if (seen < version_) {
    seen =
        writer_.journal.sample_label(stack, ledger::SampledLabel::Outcome::created, text_) ? version_ : kSampleIsFull;
  }
  return name_;
} catch (const std::exception& error) {
  writer_.journal.note_gap(error);
  return 0;
}

}  // namespace zeleak::tracking
