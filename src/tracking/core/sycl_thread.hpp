// The calls of the Unified Runtime that one thread is inside, and what they have made so far.
//
// Such a call is not forwarded by us: the runtime only tells of its start and of its end.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "api/row.hpp"
#include "ledger/format.hpp"
#include "tracking/core/call.hpp"

namespace zeleak::tracking {

// What it takes to find an object's record again.
struct Made {
  ledger::Link link;
  std::uint64_t value = 0;
  Kind kind{};
  std::uint8_t device = ledger::kNoDevice;
};

class SyclThread {
 public:
  struct OpenCall {
    // So that it is built in its place: a copy's wide loads would stall on the narrow stores.
    OpenCall(const std::uint64_t* in_frame, bool is_handed_on, std::size_t made_before)
        : place(in_frame), hands_on(is_handed_on), first_made(made_before) {}

    const std::uint64_t* place;  // in its frame. Only compared, since an exception may have ended the call unseen.
    bool hands_on;
    std::size_t first_made;
    bool reached_level_zero = false;
    bool allocates = false;                   // memory for the program
    std::size_t first_failed_allocation = 0;  // among those of the thread
    Retired retired;
    std::uint64_t given_event = 0;  // what its slot for an event held at the start
  };

  // Whether the Level Zero call with these words is one that the runtime makes for objects of its own.
  [[nodiscard]] bool works_for_itself(const std::uint64_t* words) const { return arch::is_deeper(words, own_work_); }

  // The same, whoever the objects are for.
  [[nodiscard]] bool is_inside(const std::uint64_t* words) const {
    return !open_.empty() && arch::is_deeper(words, open_.back().place);
  }

  [[nodiscard]] bool is_allocating() const { return !open_.empty() && open_.back().allocates; }

  OpenCall& open(const std::uint64_t* place, bool hands_on) {
    while (!open_.empty() && !arch::is_deeper(place, open_.back().place)) close();
    own_work_ = hands_on ? nullptr : place;
    return open_.emplace_back(place, hands_on, made_.size());
  }

  // Null if the start of this call was not seen.
  OpenCall* innermost_at(const std::uint64_t* place) {
    while (!open_.empty() && arch::is_deeper(open_.back().place, place)) close();
    return !open_.empty() && open_.back().place == place ? &open_.back() : nullptr;
  }

  void close() {
    made_.resize(open_.back().first_made);
    open_.pop_back();
    has_error = false;
    own_work_ = open_.empty() || open_.back().hands_on ? nullptr : open_.back().place;
  }

  void note_level_zero() {
    if (!open_.empty()) open_.back().reached_level_zero = true;
  }
  [[gnu::noinline]] void note_made(const Made& object) {
    note_level_zero();
    if (object.link) made_.push_back(object);
  }
  // The Level Zero objects that the innermost call has made.
  [[nodiscard]] std::span<const Made> made() const { return std::span(made_).subspan(open_.back().first_made); }

  // Both last from the putting together of a command until it is enqueued.
  bool has_scratch = false;
  ledger::Link new_buffer;
  // What has been set for the next launch of this kernel, by index.
  struct KernelArgument {
    std::uint64_t word = 0;  // its first
    std::uint64_t bytes = 0;
    bool is_pointer = false;
  };
  std::uint64_t kernel = 0;
  std::vector<KernelArgument> kernel_arguments;
  bool has_error = false;  // the call that is open; its Level Zero calls would only repeat it

 private:
  const std::uint64_t* own_work_ = nullptr;  // nothing is deeper than null
  std::vector<OpenCall> open_;
  std::vector<Made> made_;
};

}  // namespace zeleak::tracking
