// What the rules keep for one thread, so that the common call writes no cache line that all threads share.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "os/hash.hpp"
#include "stack/source.hpp"
#include "tracking/core/call.hpp"
#include "tracking/core/command.hpp"
#include "tracking/core/enclosing_calls.hpp"
#include "tracking/core/ledger_writer.hpp"
#include "tracking/core/sycl_thread.hpp"
#include "tracking/core/thread_label.hpp"

namespace zeleak::tracking {

struct Pool;
// The pools that one thread has used lately, by the address of the name that it gave.
using RecentPools = std::array<Pool*, 8>;

class ThreadState {
 public:
  // On the thread that it is for.
  ThreadState(LedgerWriter& writer, ledger::Counters& counters)
      : writer_(writer),
        inherited_(writer.inherited),
        counters_(counters),
        number_(++writer.threads),
        follows_growth_(writer.policy.follows_growth),
        trends_(writer.trends, counters.clock),
        label_(writer) {}

  // Without this, no stacks are kept.
  void take_stacks_from(stack::Source& stacks) { stacks_ = &stacks; }

  [[nodiscard]] LedgerWriter& writer() const { return writer_; }
  [[nodiscard]] ledger::Objects& objects() const { return writer_.objects; }
  [[nodiscard]] ledger::Counters& counters() const { return counters_; }
  [[nodiscard]] EnclosingCalls& calls() { return calls_; }
  [[nodiscard]] SyclThread& sycl() { return sycl_; }
  [[nodiscard]] RecentPools& recent_pools() { return recent_pools_; }
  // The command that is being put together and its pointers, kept here for the room that they have.
  [[nodiscard]] RecordedCommand& command() { return command_; }
  [[nodiscard]] std::vector<Pointer>& unchecked_pointers() { return unchecked_pointers_; }
  [[nodiscard]] CommandOrigin& origin() { return origin_; }
  [[nodiscard]] bool simulator_checks() const { return inherited_.simulator_checks.load(std::memory_order_relaxed); }
  [[nodiscard]] Allocation& recent_allocation(std::uint64_t address) {
    return recent_allocations_[place_of(address) % recent_allocations_.size()];
  }
  [[nodiscard]] bool follows_growth() const { return follows_growth_; }
  [[nodiscard]] ThreadTrends& trends() { return trends_; }
  [[nodiscard]] ThreadLabel& label() { return label_; }
  [[nodiscard]] FailedAllocations::Pending& failed_allocations() { return failed_allocations_; }
  // Those of the severity `error` that the preloaded library has not told of yet.
  [[nodiscard]] std::vector<ledger::Error*>& new_errors() { return new_errors_; }
  // As the records have it.
  [[nodiscard]] std::uint32_t number() const { return number_; }
  // The thread's errno, without the call that finds it.
  [[nodiscard]] int& error_number() const { return error_number_; }

  ledger::Ref stack_of(const std::uint64_t* words) noexcept {
    os::HeldLocks::expect_none();
    return stacks_ == nullptr ? 0 : stacks_->capture(words);
  }

  // Of the instruction that a signal has interrupted, from inside its handler.
  ledger::Ref interrupted_stack(const void* context) {
    os::HeldLocks::expect_none();
    return stacks_ == nullptr ? 0 : stacks_->capture_interrupted(context);
  }

  // Whether the call has none of the program's frames above it. With no stacks, any call may be such a one.
  bool is_runtime_alone(const std::uint64_t* words) { return stacks_ == nullptr || stacks_->is_runtime_alone(words); }

  // The object that a successful create has made, but for its value and size. Both paths build it here.
  [[gnu::always_inline]] ledger::Object new_object(const Function& row, const std::uint64_t* words,
                                                   const LiveHandle& parent) {
    const ledger::Ref stack = stack_of(words);
    return {.parent = parent.link,
            .stack = stack,
            .name = label_.for_object(stack),
            .mark = latest_mark() & ledger::kMarkMask,
            .by_runtime = sycl_.works_for_itself(words),
            .function = id_of(row),
            .kind = row.kind,
            .device = row.device == kNoWord ? parent.device : inherited_.devices.number_of(words[row.device])};
  }

  [[nodiscard]] std::uint32_t latest_mark() const { return inherited_.latest_mark.load(std::memory_order_relaxed); }

  [[nodiscard]] std::uint32_t watch() const { return inherited_.watch.load(std::memory_order_relaxed); }

  // Puts an object on record and counts it. No link unless it is a new one.
  [[gnu::always_inline]] ledger::Link insert(const ledger::Object& object, ledger::Objects::SameValue same_value) {
    const ledger::Objects::Insertion insertion = objects().insert(object, same_value, number_);
    if (insertion.created) ++counters_.created[index_of(object.kind)];
    if (insertion.replaced) ++counters_.destroyed[index_of(insertion.replaced_kind)];
    if (object.by_runtime) sycl_.note_made({insertion.link, object.value, object.kind, object.device});
    if (follows_growth_ || !failed_allocations_.empty()) [[unlikely]] {
      follow(ledger::Object(object), ledger::Objects::Insertion(insertion));  // copies, so these stay in registers
    }
    return insertion.link;
  }

  // As `insert`, where that only takes over the record of a released object. Otherwise it does nothing, and says so.
  [[gnu::always_inline]] bool insert_in_place(const ledger::Object& object) noexcept {
    if (object.by_runtime || !failed_allocations_.empty() || !objects().insert_in_place(object, number_)) return false;
    ++counters_.created[index_of(object.kind)];
    if (follows_growth_) trends_.note_created(object);
    return true;
  }

  // After `insert`, for an object of a kind that is tallied.
  [[gnu::always_inline]] void tally(ledger::Link link, const ledger::Object& object, ledger::MemoryRole role,
                                    ledger::Ref pool = 0) {
    if (object.bytes == 0) return;
    if (!account_) account_ = writer_.peaks.open_account();
    const ledger::MemorySite site{object.stack, pool, 0, object.function, object.kind, object.device, role};
    objects().set_tally(link, writer_.peaks.add(*account_, site, watch(), object.bytes));
  }
  // After a live object was retired, and before its release is forwarded.
  Retired retired_from(ledger::Link link, const ledger::Object& object, ledger::Ref tally) {
    if (Ranges* ranges = writer_.ranges_of(object.kind)) ranges->removed(object.value);
    if (tally != 0) writer_.peaks.remove(tally, object.bytes);
    return {link, object.kind, object.value, object.bytes, object.stack, tally};
  }
  Retired retired_from(const ledger::Found& found) { return retired_from(found.link, found.object, found.tally()); }

  void count_command() {
    if (follows_growth_) trends_.note_command();
  }

  // Null if nothing was recorded, because what is on record is no longer the whole truth.
  ledger::Error* count_error(ledger::Error error) {
    if (writer_.journal.has_gap()) return nullptr;
    error.mark = latest_mark();
    if (const std::string_view label = label_.text(); !label.empty()) {
      writer_.journal.sample_label(error.stack, ledger::SampledLabel::Outcome::failed, label);
    }
    ledger::Error* entry = &writer_.journal.count_error(error);
    if (severity_of(error.gate_type()) == Severity::error && std::ranges::count(new_errors_, entry) == 0) {
      new_errors_.push_back(entry);
    }
    return entry;
  }

  void count_failed_allocation(const ledger::MemorySite& site, std::uint64_t bytes) {
    writer_.failed_allocations.note_failure(failed_allocations_, site, bytes, label_.text());
  }

  // Ends a release that the driver has carried out.
  [[gnu::always_inline]] void settle_as_released(ledger::Link link, Kind kind) {
    if (follows_growth_) {
      ledger::Object object = objects().retiring(link).object;
      object.kind = kind;  // the same, but it may be a constant here
      trends_.note_released(object);
    }
    objects().settle(link, true);
    ++counters_.destroyed[index_of(kind)];
  }

  // Ends one that it may have refused.
  void settle(const Retired& retired, bool released) {
    if (released) return settle_as_released(retired.link, retired.kind);
    if (retired.tally != 0) writer_.peaks.put_back(retired.tally, retired.bytes);
    objects().settle(retired.link, false, retired.tally);
    if (Ranges* ranges = writer_.ranges_of(retired.kind)) ranges->added(retired.value, retired.bytes);
  }

  void count_call(const Function& row) { ++counters_.calls[index_of(id_of(row))]; }

  // An object that this thread has looked up before, if it and its parent are still live. Takes no lock and writes
  // nothing, so threads that share a parent share no dirty cache line.
  [[nodiscard]] const LiveHandle* cached(Kind family, std::uint64_t value) const {
    const Recent& recent = recent_[place_of(value)];
    const auto now = [](std::uint32_t* word) { return ledger::shared(*word).load(std::memory_order_acquire); };
    const bool holds = recent.value == value && recent.family == family && value != 0 &&
                       now(recent.version) == recent.handle.link.version &&
                       now(recent.parent_version) == recent.handle.parent.version;
    return holds ? &recent.handle : nullptr;
  }
  LiveHandle remember(Kind family, std::uint64_t value, const ledger::Found& found) {
    const LiveHandle handle{found.link, found.object.parent, found.object.device};
    recent_[place_of(value)] = {value, objects().version_word(handle.link), objects().version_word(handle.parent),
                                handle, family};
    return handle;
  }

 private:
  struct Recent {
    std::uint64_t value = 0;
    std::uint32_t* version = nullptr;
    std::uint32_t* parent_version = nullptr;
    LiveHandle handle;
    Kind family{};
  };
  [[gnu::noinline]] void follow(const ledger::Object& object, const ledger::Objects::Insertion& insertion) {
    if (!insertion.created) return;
    if (!failed_allocations_.empty() && !object.by_runtime) {
      writer_.failed_allocations.note_success(failed_allocations_, object);
    }
    if (!follows_growth_) return;
    if (insertion.replaced) {
      trends_.note_released({.stack = insertion.replaced_stack, .kind = insertion.replaced_kind});
    }
    trends_.note_created(object);
  }

  static constexpr int kRecentBits = 10;
  static std::size_t place_of(std::uint64_t value) { return (value * os::kGoldenRatio) >> (64 - kRecentBits); }

  LedgerWriter& writer_;
  Inherited& inherited_;
  ledger::Counters& counters_;
  stack::Source* stacks_ = nullptr;
  int& error_number_ = errno;
  std::uint32_t number_;
  bool follows_growth_;
  std::optional<std::uint8_t> account_;
  FailedAllocations::Pending failed_allocations_;
  ThreadTrends trends_;
  ThreadLabel label_;
  SyclThread sycl_;
  EnclosingCalls calls_;
  RecentPools recent_pools_{};
  RecordedCommand command_;
  CommandOrigin origin_;
  std::vector<Pointer> unchecked_pointers_;
  std::vector<ledger::Error*> new_errors_;
  std::array<Allocation, 64> recent_allocations_{};
  std::array<Recent, 1 << kRecentBits> recent_{};
};

}  // namespace zeleak::tracking
