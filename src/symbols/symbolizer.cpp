#include "symbols/symbolizer.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <functional>

#include "os/unicode.hpp"
#include "symbols/python_frames.hpp"

namespace zeleak {

namespace {

std::size_t modules_that_fit() {
  constexpr rlim_t kForOtherUses = 24;
  constexpr rlim_t kEnough = 4096;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t spare = std::clamp(limit.rlim_cur, kForOtherUses, kEnough) - kForOtherUses;
  return std::max<std::size_t>(spare / DebugInfo::kDescriptors, 1);
}

}  // namespace

Symbolizer::Symbolizer(const Options& options)
    : search_{options.debug_dir, options.debuginfod}, most_open_(modules_that_fit()) {
  if (options.source) sources_.emplace();
}

DebugInfo& Symbolizer::info_of(Module& module) {
  if (module.info) return *module.info;
  if (open_.size() == most_open_) {
    open_.front()->info.reset();
    open_.pop_front();
  }
  module.info = std::make_unique<DebugInfo>(module.file, search_);
  open_.push_back(&module);
  if (!module.info->trouble().empty()) troubles_.insert(module.path.str() + " " + module.info->trouble());
  return *module.info;
}

const CallSite& Symbolizer::call_at(Module& module, std::uint64_t return_address) {
  const auto [entry, is_new] = module.calls.try_emplace(return_address);
  if (!is_new) return entry->second;
  ++addresses_looked_up_;
  entry->second = info_of(module).call_returning_to(return_address);
  for (Frame& frame : entry->second.frames) {
    frame = {valid_utf8(frame.function), valid_utf8(frame.file), frame.line, module.path, return_address - 1};
  }
  return entry->second;
}

// A function that ends in `return zeEventCreate(...)` leaves no frame, and is the very one to blame. DWARF says which
// function each call is meant for; if that is not the one on the stack, it left by one of its tail calls.
Stack Symbolizer::frames_lost_to_tail_calls(Module& module, std::uint64_t return_address, std::string_view reached) {
  constexpr int kLongestChain = 8;
  Stack lost;
  for (int link = 0; link < kLongestChain; ++link) {
    const std::string& callee = call_at(module, return_address).callee;
    if (callee.empty() || callee == reached) break;
    const auto [known, is_new] = module.tail_calls.try_emplace(return_address);
    if (is_new) known->second = info_of(module).tail_calls_in(callee, return_address);
    std::vector<std::uint64_t> exits = known->second;
    const auto leads_there = [&](std::uint64_t exit) { return call_at(module, exit).callee == reached; };
    if (std::ranges::any_of(exits, leads_there)) std::erase_if(exits, std::not_fn(leads_there));
    if (exits.empty()) break;

    return_address = exits.front();
    const Stack& frames = call_at(module, return_address).frames;
    if (exits.size() > 1) {  // the function is certain, but not the line
      lost.insert(lost.begin(), {frames.back().function, frames.back().file, 0, module.path, return_address - 1});
      break;
    }
    lost.insert(lost.begin(), frames.begin(), frames.end());
  }
  return lost;
}

Stack Symbolizer::resolve(const ledger::StoredStack& stored, std::span<const ledger::ModuleFile> modules,
                          std::string_view called) {
  Stack stack;
  for (const ledger::ModuleFrame& frame : stored.native) {
    if (!frame.module) {
      stack.push_back({.offset = frame.offset - 1});
      called = {};
      continue;
    }
    const ledger::ModuleFile& file = modules[*frame.module];
    const auto [entry, is_new] = modules_.try_emplace({file.path, file.build_id});
    Module& module = entry->second;
    if (is_new) module = {file, valid_utf8(file.path)};
    std::ranges::move(frames_lost_to_tail_calls(module, frame.offset, called), std::back_inserter(stack));
    const CallSite& call = call_at(module, frame.offset);
    stack.insert(stack.end(), call.frames.begin(), call.frames.end());
    called = call.symbol;
  }
  stack = with_python_frames(std::move(stack), stored.python);
  stack.shrink_to_fit();
  return stack;
}

}  // namespace zeleak
