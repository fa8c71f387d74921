#include "stack/unwind.hpp"

#include <unwind.h>

#include "linker/loaded_objects.hpp"

namespace zeleak::stack {

bool walk_by_rules(CallFrame origin, std::size_t depth, RuleCache& rules, Walk& walk) {
  const auto plus = [](std::uintptr_t base, std::int64_t offset) { return base + static_cast<std::uintptr_t>(offset); };
  const auto read = [&](std::uintptr_t address) {
    const auto* word = reinterpret_cast<const std::uintptr_t*>(address);
    return walk.reads.emplace_back(Read{word, stack_word(word)}).value;
  };

  const linker::ListGuard guard;
  walk.reads.clear();
  walk.frames.assign(1, read(reinterpret_cast<std::uintptr_t>(origin.return_slot)));
  auto sp = reinterpret_cast<std::uintptr_t>(origin.return_slot + 1);
  // Only where rbp is saved is followed. Its value is read when a frame needs it: most code keeps data in it, and a
  // walk that depended on that would never repeat.
  auto fp_place = reinterpret_cast<std::uintptr_t>(origin.return_slot - 1);

  while (walk.frames.size() < depth) {
    const auto [entry, is_new] = rules.try_emplace(walk.frames.back());
    if (is_new) entry->second = frame_rule_at(walk.frames.back());
    const FrameRule& rule = entry->second;
    if (rule.cfa == Cfa::outermost) return true;
    if (rule.cfa == Cfa::unsupported) return false;

    const bool needs_fp = rule.cfa != Cfa::sp_plus_offset || rule.caller_fp == CallerFp::at_fp_plus_offset;
    const std::uintptr_t fp = needs_fp ? read(fp_place) : 0;
    std::uintptr_t cfa = plus(rule.cfa == Cfa::sp_plus_offset ? sp : fp, rule.cfa_offset);
    if (rule.cfa == Cfa::at_fp_plus_offset) cfa = read(cfa);
    if (cfa <= sp || cfa % sizeof cfa != 0) return false;

    if (rule.caller_fp == CallerFp::at_cfa_plus_offset) fp_place = plus(cfa, rule.fp_offset);
    if (rule.caller_fp == CallerFp::at_fp_plus_offset) fp_place = plus(fp, rule.fp_offset);
    sp = cfa;
    const std::uintptr_t return_address = read(cfa - sizeof cfa);
    if (return_address == 0) return true;
    walk.frames.push_back(return_address);
  }
  return true;
}

std::vector<std::uintptr_t> walk_by_libgcc(CallFrame origin, std::size_t depth) {
  struct Trace {
    std::uintptr_t first_sp;
    std::size_t depth;
    std::vector<std::uintptr_t> frames;
  } trace{reinterpret_cast<std::uintptr_t>(origin.return_slot + 1), depth, {}};
  trace.frames.reserve(depth);  // nothing may throw inside the unwinder

  const linker::ListGuard guard;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& state = *static_cast<Trace*>(data);
        // libgcc's CFA here is that of the frame's callee, which is the frame's own stack pointer.
        if (state.frames.empty() && _Unwind_GetCFA(context) != state.first_sp) return _URC_NO_REASON;
        int interrupted = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
        if (address == 0) return _URC_END_OF_STACK;
        state.frames.push_back(address + (interrupted != 0 ? 1 : 0));
        return state.frames.size() < state.depth ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &trace);
  return std::move(trace.frames);
}

}  // namespace zeleak::stack
