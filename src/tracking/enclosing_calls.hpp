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
#include "ledger/format.hpp"

namespace zeleak::tracking {

// One way into the library (preload/entry/routes.hpp). A call never takes the same one twice.
using Route = std::uint32_t;

struct EnclosingCall {
  const std::uint64_t* words = nullptr;  // only compared, since an exception or longjmp may have ended the call unseen
  const Function* row = nullptr;
  std::uint64_t key = 0;  // the row's key argument
  ledger::Link owner;     // of the objects that are made inside it
  Route route = 0;
  bool nested = false;  // the same request, about another object, came and went inside it

  static EnclosingCall of(const std::uint64_t* words, const Function& row, Route route) {
    return {words, &row, words[row.key], {}, route};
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

  // Those around the call with these words.
  [[nodiscard]] std::span<const EnclosingCall> around(const std::uint64_t* words) const {
    std::size_t depth = depth_;
    while (depth != 0 && !arch::is_deeper(words, calls_[depth - 1].words)) --depth;
    return {calls_.data(), depth};
  }

  [[nodiscard, gnu::always_inline]] bool is_repeat(const std::uint64_t* words, const Function& row, Route route) const {
    const auto outer = around(words);
    return !outer.empty() && outer.back().key == words[row.key] && outer.back().route != route &&
           is_same_request(*outer.back().row, row);
  }

  // The owner that the innermost call around this one names, if any does.
  [[nodiscard]] ledger::Link owner_for(const std::uint64_t* words) const {
    for (auto outer = around(words); !outer.empty(); outer = outer.first(outer.size() - 1)) {
      if (outer.back().owner) return outer.back().owner;
    }
    return {};
  }

  // Runs `body` inside the call. It has no destructor to run, so the program's exceptions pass through it unhindered.
  template <class Body>
  [[gnu::always_inline]] Returned inside(const EnclosingCall& call, Body body) {
    if (depth_ != 0) [[unlikely]] {
      return inside_another(call, body);
    }
    calls_.front() = call;
    depth_ = 1;
    const std::uint64_t value = body();
    depth_ = 0;
    return {value, calls_.front().nested};
  }

 private:
  // A tool in between may turn one create or destroy into another of the same family.
  [[gnu::always_inline]] static bool is_same_request(const Function& one, const Function& other) {
    // A call that can record neither an object nor an error does no harm when it is handled twice.
    if (&one == &other) return changes_lifetime(one.role) || one.used_handles != 0;
    return one.role == other.role && changes_lifetime(one.role) && family_of(one.kind) == family_of(other.kind);
  }

  // What looks ended may be under way on another stack, a signal handler's or a coroutine's, so it is put back.
  template <class Body>
  [[gnu::noinline]] Returned inside_another(const EnclosingCall& call, Body body) {
    const std::size_t old_depth = depth_;
    const std::size_t at = std::min(around(call.words).size(), kDepth - 1);
    const EnclosingCall displaced = std::exchange(calls_[at], call);
    depth_ = at + 1;
    const std::uint64_t value = body();
    const bool nested = std::exchange(calls_[at], displaced).nested;
    depth_ = old_depth;
    EnclosingCall& outer = calls_[old_depth - 1];
    outer.nested = outer.nested || is_same_request(*outer.row, *call.row);
    return {value, nested};
  }

  std::size_t depth_ = 0;
  std::array<EnclosingCall, kDepth> calls_{};
};

}  // namespace zeleak::tracking
