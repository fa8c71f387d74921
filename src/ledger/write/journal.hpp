// Writes the parts of a ledger that only grow: all but the records of objects.
#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ledger/format.hpp"
#include "ledger/process_identity.hpp"
#include "ledger/write/region.hpp"
#include "os/locks.hpp"

namespace zeleak::ledger {

// One lock guards it all: each of these is reached once for a new thread, stack or name, or on an error.
// All but the notes throw when the ledger cannot grow.
class Journal {
 public:
  // Makes `region` a ledger that can be read.
  Journal(Region& region, const ProcessIdentity& process);

  // Equal bytes get the same Ref, and no bytes get 0. What exceeds kMaxBlobBytes is cut off.
  Ref text(std::string_view bytes);
  Ref stack(std::span<const PackedFrame> frames);
  std::uint16_t module_number(std::string_view path, std::string_view build_id);

  // Room for this many bytes, which is the caller's to fill.
  Ref new_blob(std::size_t bytes);
  Counters& new_counters();

  // The entry for this type, kind, function and stack, with its count raised by that of this error, or by one.
  Error& count_error(const Error& error);
  [[nodiscard]] std::uint32_t latest_error_mark() const { return latest_error_mark_.load(std::memory_order_relaxed); }
  void count_site(FunctionId function, Ref stack, std::uint64_t call);

  // Keeps the first few labels of each stack and outcome. False once it takes no more.
  bool sample_label(Ref stack, SampledLabel::Outcome outcome, std::string_view label);

  void name_cell(std::string_view file, std::string_view name);

  // Each is the caller's to keep up to date.
  Ref new_tally(const Tally& tally);
  FailedAllocation& new_failed_allocation(const MemorySite& site);
  Trend& new_trend(const MemorySite& site);

  void count_python_thread(int change) noexcept {
    shared(region_.header().python_threads).fetch_add(change, std::memory_order_relaxed);
  }

  // Returns false if the same was noted before.
  bool note(NoteType type, std::string_view text) noexcept;
  // The trace is no longer whole, because of this.
  void note_gap(const std::exception& cause) noexcept;
  // The same, for a call that a signal handler made while its thread was inside the tracer. Takes no lock.
  void note_missed_call() noexcept;
  [[nodiscard]] bool has_gap() const { return has_gap_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::size_t kLabelsOfCreates = 8;
  static constexpr std::size_t kLabelsOfFailures = 32;

  Ref intern(std::string_view bytes);
  Ref add_blob(std::size_t bytes);
  // Room for one entry, which `publish` then shows to readers.
  Ref reserve(BlockType type, std::size_t bytes);
  void publish(BlockType type, std::size_t bytes);
  template <class Entry>
  Entry& append(BlockType type, const Entry& entry);

  Region& region_;
  os::Mutex mutex_;
  std::array<Ref, kBlockTypeCount> open_blocks_{};
  std::atomic<bool> has_gap_ = false;                 // only ever set, and orders nothing
  std::atomic<std::uint32_t> latest_error_mark_ = 0;  // a test is judged after its work, which orders the two
  std::unordered_map<std::string_view, Ref> blobs_;   // the keys point into the ledger
  std::map<std::pair<Ref, Ref>, std::uint16_t> modules_;
  std::map<std::tuple<FindingType, Kind, FunctionId, Ref, Ref, Ref, Ref>, Error*> errors_;
  std::map<std::pair<FunctionId, Ref>, SweepSite*> sites_;
  std::map<std::pair<Ref, SampledLabel::Outcome>, std::vector<Ref>> labels_;
};

}  // namespace zeleak::ledger
