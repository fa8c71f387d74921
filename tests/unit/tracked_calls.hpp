// Puts calls through the rules with no loader, driver or process, by the fast path or the slow path.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ledger/read/snapshot.hpp"
#include "tracking/level_zero/fast_path.hpp"
#include "tracking/level_zero/injection.hpp"
#include "tracking/level_zero/slow_path.hpp"
#include "tracking/process_state.hpp"

namespace zeleak::tracking {

using W = std::uint64_t;
using Args = std::vector<W>;
// Plays the real function. It gets the call's words, and returns what that would.
using Driver = std::function<W(const W* words)>;
// "leak event" and "double-destroy memory", each with its count.
using Findings = std::map<std::string, std::uint64_t>;

enum class PathTaken : std::uint8_t { slow, fast_where_it_can };

inline Driver returns(Result result) {
  return [result](const W* /*words*/) { return static_cast<W>(result); };
}
template <class T>
W address_of(T& object) {
  return reinterpret_cast<W>(&object);
}

class TrackedCalls : public testing::TestWithParam<PathTaken>, stack::Source {
 protected:
  static constexpr W kContext = 0x1000;
  static constexpr W kPool = 0x2000;
  static constexpr W kOut = 1;  // stands for a pointer to a fresh variable, in `create`

  TrackedCalls() { restart({.check_uses = true}); }

  void restart(const Policy& policy) {
    writer = &process.emplace(std::nullopt, ledger::ProcessIdentity{}, policy, inherited).writer;
    state.emplace(*writer, writer->take_counters(this));
    state->take_stacks_from(*this);
  }

  // The words of a call are on this stack, as they are in a program, so that a call that `driver` makes is inside it.
  [[gnu::noinline]] W call(FunctionId function, const Args& arguments, const Driver& driver = returns(Result::success),
                           Route route = 0) {
    const Function& row = row_of(function);
    EXPECT_EQ(arguments.size(), row.arity) << row.name;
    W* words = static_cast<W*>(__builtin_alloca(sizeof(W) * (arch::kFirstStackWord + arch::kMaxStackWords)));
    for (std::size_t i = 0; i < arguments.size(); ++i) words[row.arguments[i].word] = arguments[i];
    if (state->calls().is_repeat(words, row, route)) return driver(words);
    const Path path{this, &driver};
    if (GetParam() == PathTaken::slow || !row.is_plain || writer->policy.numbers_calls()) {
      return path.take_slow_path(words, row, route);
    }
    return FastPath<Path>::take(*state, words, row, route, path);
  }

  // A create that yields `value` through the argument that is kOut.
  W create(FunctionId function, Args arguments, W value, Result result = Result::success) {
    W out = 0;
    std::ranges::replace(arguments, kOut, address_of(out));
    call(function, arguments, [&](const W* /*words*/) {
      out = value;
      return static_cast<W>(result);
    });
    return value;
  }

  W context(W value = kContext) { return create(FunctionId::zeContextCreate, {0, 0, kOut}, value); }
  W pool(W value = kPool) { return create(FunctionId::zeEventPoolCreate, {kContext, 0, 0, 0, kOut}, value); }
  W event(W value, W in = kPool) { return create(FunctionId::zeEventCreate, {in, 0, kOut}, value); }
  W list(W value) { return create(FunctionId::zeCommandListCreate, {kContext, 0, 0, kOut}, value); }
  W memory(W value, W bytes, W in = kContext) {
    return create(FunctionId::zeMemAllocDevice, {in, 0, bytes, 0, 0, kOut}, value);
  }
  void destroy(W event, Result result = Result::success) { call(FunctionId::zeEventDestroy, {event}, returns(result)); }

  ledger::Snapshot snapshot(std::uint32_t since_mark = 0) {
    os::Descriptor owner;
    return ledger::read_snapshot(writer->region.open_for_reading(owner), {since_mark});
  }

  ledger::Snapshot past() {
    os::Descriptor owner;
    return ledger::read_snapshot(writer->region.open_for_reading(owner), {}, ledger::Extent::past);
  }

  // It also holds the counters against the records.
  Findings findings() {
    const ledger::Snapshot now = snapshot();
    Findings all;
    PerKind live{};
    for (const ledger::ObjectGroup& group : now.groups) {
      all["leak " + std::string(name_of(group.kind))] += group.count;
      live[index_of(group.kind)] += group.count;
    }
    for (const ledger::Error& error : now.errors) {
      all[std::string(name_of(error.type)) + " " + std::string(name_of(error.kind))] += error.count;
    }
    for (const Kind kind : kAllKinds) {
      const std::size_t i = index_of(kind);
      EXPECT_EQ(now.counters.created[i] - now.counters.destroyed[i], live[i]) << name_of(kind);
    }
    return all;
  }

  ledger::ObjectGroup only(Kind kind) {
    std::vector<ledger::ObjectGroup> groups = snapshot().groups;
    std::erase_if(groups, [&](const auto& group) { return group.kind != kind; });
    EXPECT_EQ(groups.size(), 1U);
    return groups.at(0);
  }
  std::uint64_t calls_of(FunctionId function) { return snapshot().counters.calls[index_of(function)]; }
  // The value that `line` had when this stack was taken.
  W line_of(ledger::Ref stack) { return snapshot().stacks.at(stack).native.at(0).offset; }

  Inherited inherited;
  std::optional<ProcessState> process;
  LedgerWriter* writer = nullptr;
  std::optional<ThreadState> state;
  W line = 1;
  unsigned slow_calls = 0;

 private:
  struct Path {
    TrackedCalls* test;
    const Driver* driver;

    W forward(const W* words, const Function& /*row*/, Route /*route*/) const { return (*driver)(words); }
    W take_slow_path(W* words, const Function& row, Route route) const {
      ++test->slow_calls;
      Call call(words, row);
      begin_call(*test->state, call);
      const Returned returned = test->state->calls().inside(EnclosingCall::of(words, row, route), [&] {
        return call.fails ? static_cast<W>(injected_error(row)) : forward(words, row, route);
      });
      call.returned = returned.value;
      call.nested_acquire = returned.nested;
      return finish(*test->state, call);
    }
    static W finish(ThreadState& own, Call& call) {
      pass_on_log(call);
      end_call(own, call);
      return call.returned;
    }
    static bool is_in_same_process(const ThreadState& /*own*/) { return true; }
  };

  bool is_runtime_alone(const std::uint64_t* /*words*/) override { return false; }
  ledger::Ref capture(const W* /*words*/) noexcept override { return writer->journal.stack({&line, 1}); }
};

inline std::string name_of_path(const testing::TestParamInfo<PathTaken>& way) {
  return way.param == PathTaken::slow ? "slow" : "fast";
}
#define RUN_ON_BOTH_PATHS(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(PathTaken::slow, PathTaken::fast_where_it_can), name_of_path)

}  // namespace zeleak::tracking
