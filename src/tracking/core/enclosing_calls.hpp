// The traced calls that one thread is inside, from the outermost to the innermost.
//
// One call can enter the library several times over: through an export, another tool's dlsym, the loader's table. It
// is recorded the first time. But callbacks make real calls inside a call too, so only the very same request is a
// repeat.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "api/row.hpp"

namespace zeleak::tracking {

// One way into the library (preload/entry/routes.hpp). A call never takes the same one twice.
using Route = std::uint32_t;

struct EnclosingCall {
  const std::uint64_t* words = nullptr;  // only compared, since an exception or longjmp may have ended the call unseen
  const Function* row = nullptr;
  std::uint64_t key = 0;  // the row's key argument
  Route route = 0;
  bool nested = false;  // the same request, about another object, came and went inside it

  static EnclosingCall of(const std::uint64_t* words, const Function& row, Route route) {
    return {words, &row, words[row.key], route};
  }
};

struct Returned {
  std::uint64_t value;
  bool nested;
};

class EnclosingCalls {
 public:
  // Of calls that are nested deeper, only the innermost is known beside the outer ones.
  static constexpr std::size_t kDepth = 8;

  EnclosingCalls() = default;
  EnclosingCalls(const EnclosingCalls&) = delete;
  EnclosingCalls& operator=(const EnclosingCalls&) = delete;

  [[nodiscard]] bool empty() const { return innermost_ == calls_.data(); }

  [[nodiscard]] Route innermost_route() const { return innermost_->route; }

  // Those around the call with these words.
  [[nodiscard]] std::span<const EnclosingCall> around(const std::uint64_t* words) const {
    const EnclosingCall* last = innermost_;
    while (last != calls_.data() && !arch::is_deeper(words, last->words)) --last;
    return {calls_.data() + 1, last + 1};
  }

  [[nodiscard, gnu::always_inline]] bool is_repeat(const std::uint64_t* words, const Function& row, Route route) const {
    const EnclosingCall& outer = *innermost_;
    return arch::is_deeper(words, outer.words) && outer.key == words[row.key] && outer.route != route &&
           is_same_request(*outer.row, row);
  }

  // Runs `body` inside the call. It has no destructor to run, so the program's exceptions pass through it unhindered.
  template <class Body>
  [[gnu::always_inline]] Returned inside(const EnclosingCall& call, Body body) {
    if (!empty()) [[unlikely]] {
      return inside_another(EnclosingCall(call), Body(body));  // copies, so that the originals can stay in registers
    }
    calls_[1] = call;
    innermost_ = &calls_[1];
    const std::uint64_t value = body();
    innermost_ = calls_.data();
    return {value, calls_[1].nested};
  }

 private:
  // A tool in between may turn one create or destroy into another of the same family.
  [[gnu::always_inline]] static bool is_same_request(const Function& one, const Function& other) {
    // A call that can record neither an object nor an error does no harm when it is handled twice.
    if (one.id == other.id) return changes_lifetime(one.role) || one.used_handles != 0;
    return one.role == other.role && changes_lifetime(one.role) && family_of(one.kind) == family_of(other.kind);
  }

  // What looks ended may be under way on another stack, a signal handler's or a coroutine's, so it is put back.
  template <class Body>
  [[gnu::noinline]] Returned inside_another(const EnclosingCall& call, const Body& body) {
    EnclosingCall* const outer = innermost_;
    EnclosingCall* const place = &calls_[std::min(around(call.words).size() + 1, kDepth)];
    const EnclosingCall displaced = std::exchange(*place, call);
    innermost_ = place;
    const std::uint64_t value = body();
    const bool nested = std::exchange(*place, displaced).nested;
    innermost_ = outer;
    outer->nested = outer->nested || is_same_request(*outer->row, *call.row);
    return {value, nested};
  }

  // The first stands for "no call": nothing is deeper than its null words.
  std::array<EnclosingCall, kDepth + 1> calls_{};
  EnclosingCall* innermost_ = calls_.data();
};

}  // namespace zeleak::tracking
