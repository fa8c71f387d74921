#include "checker.hpp"

#include <unwind.h>

#include <algorithm>

namespace {

// Not the product's walk_by_libgcc, which is under test too.
std::vector<std::uintptr_t> frames_from(std::uintptr_t return_address, std::size_t depth) {
  std::vector<std::uintptr_t> frames;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        int interrupted = 0;
        if (const std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted)) {
          static_cast<std::vector<std::uintptr_t>*>(data)->push_back(address + (interrupted != 0 ? 1 : 0));
        }
        return _URC_NO_REASON;
      },
      &frames);
  frames.erase(frames.begin(), std::ranges::find(frames, return_address));
  frames.resize(std::min(frames.size(), depth));
  return frames;
}

}  // namespace

Checker::Checker(std::size_t depth)
    : cache(depth, [this](std::span<const std::uintptr_t> frames) {
        stacks_.emplace_back(frames.begin(), frames.end());
        return static_cast<zeleak::stack::StackCache::Id>(stacks_.size() - 1);
      }) {}

void Checker::check() {
  // Asking for the frame's address makes the compiler save rbp below the return address, as an origin has it.
  const std::uintptr_t* return_slot = static_cast<const std::uintptr_t*>(__builtin_frame_address(0)) + 1;
  const std::size_t known = stacks_.size();
  const auto id = cache.capture({return_slot});
  const auto expected = frames_from(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), cache.depth());
  ++checked;
  if (stacks_.size() == known) ++recognised;
  if (expected.empty() || stacks_.at(id) != expected) ++wrong;
  deepest = std::max(deepest, expected.size());
}
